//! Natural loops: the loops of a control-flow graph, and how they nest.
//!
//! Once `scf` is lowered, no op says where a loop is. Code motion, rotation, strength reduction and
//! the back ends find them again here, from the edges that go back to a dominator.

use std::ops::Range;

use terrace_ir::{Analysis, Block, ControlFlow, Dominance, Ir, SideTable};

/// The natural loops of every region. A loop is known by its header, the block that dominates all
/// of it; a cycle with several ways in is not a loop here.
#[derive(Clone, Default)]
pub struct NaturalLoops {
    headers: Vec<Block>,
    innermost: SideTable<Block, Option<Block>>,
    parents: SideTable<Block, Option<Block>>,
    /// For each header, the pre-order numbers of its loop and of those within it.
    nests: SideTable<Block, Range<u32>>,
}

impl NaturalLoops {
    /// The header of each loop, inner loops before those around them.
    pub fn headers(&self) -> &[Block] {
        &self.headers
    }

    /// The header of the innermost loop that holds `block`.
    pub fn innermost(&self, block: Block) -> Option<Block> {
        self.innermost[block]
    }

    /// The header of the loop around that of `header`.
    pub fn parent(&self, header: Block) -> Option<Block> {
        self.parents[header]
    }

    /// The headers of all loops that hold `block`, the innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(self.innermost(block), |&header| self.parent(header))
    }

    /// Whether `block` is in the loop of `header`.
    pub fn contains(&self, header: Block, block: Block) -> bool {
        self.innermost(block)
            .is_some_and(|inner| self.nests[header].contains(&self.nests[inner].start))
    }

    /// Whether the loop of `header` holds no other.
    pub fn is_innermost(&self, header: Block) -> bool {
        self.nests[header].len() == 1
    }

    /// Records a new block that lies just outside the loop of `header`.
    pub(crate) fn add_preheader(&mut self, header: Block, preheader: Block) {
        self.innermost[preheader] = self.parent(header);
    }

    /// Numbers the loop tree in pre-order, so that [`contains`](Self::contains) takes constant
    /// time.
    fn number_nests(&mut self) {
        let mut sizes = SideTable::<Block, u32>::default();
        for &header in &self.headers {
            sizes[header] += 1;
            if let Some(outer) = self.parent(header) {
                sizes[outer] += sizes[header];
            }
        }

        // The next number that is free within each loop, and outside all.
        let mut free_in = SideTable::<Block, u32>::default();
        let mut free_outside = 0;
        for &header in self.headers.iter().rev() {
            let free = match self.parent(header) {
                Some(outer) => &mut free_in[outer],
                None => &mut free_outside,
            };
            let start = *free;
            *free += sizes[header];
            self.nests[header] = start..start + sizes[header];
            free_in[header] = start + 1;
        }
    }

    /// Walks back from the latches in `pending`. An inner loop is found already, and is stepped
    /// over whole.
    fn add_loop(&mut self, flow: &ControlFlow, header: Block, mut pending: Vec<Block>) {
        self.headers.push(header);
        self.innermost[header] = Some(header);
        while let Some(block) = pending.pop() {
            let outermost = self.around(block).last();
            match outermost {
                Some(found) if found == header => continue,
                Some(inner) => self.parents[inner] = Some(header),
                None => self.innermost[block] = Some(header),
            }
            let sources = flow
                .predecessors(outermost.unwrap_or(block))
                .iter()
                .map(|edge| edge.from);
            pending.extend(sources.filter(|&from| flow.is_reachable(from)));
        }
    }
}

impl Analysis for NaturalLoops {
    fn compute(ir: &Ir) -> Self {
        let flow = ir.analysis::<ControlFlow>();
        let dominance = ir.analysis::<Dominance>();
        let mut loops = Self::default();
        for region in crate::walk::regions(ir) {
            for &block in flow.reverse_post_order(region).iter().rev() {
                let sources = flow.predecessors(block).iter().map(|edge| edge.from);
                let latches: Vec<Block> = sources
                    .filter(|&from| {
                        flow.is_reachable(from) && dominance.block_dominates(block, from)
                    })
                    .collect();
                if !latches.is_empty() {
                    loops.add_loop(&flow, block, latches);
                }
            }
        }
        loops.number_nests();
        loops
    }
}
