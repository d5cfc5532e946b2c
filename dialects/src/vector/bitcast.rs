//! Reading the bits of a vector as lanes of another width.

use terrace_ir::prelude::*;

use super::{Row, vector_type};

/// Reads the bits of a vector as other lanes. Of the narrow lanes in a wide one, the first is lowest.
#[op(
    "vector.bitcast",
    format = "$source attr-dict `:` type($source) `to` type($result)",
    is(Pure)
)]
pub struct BitCast {
    source: Operand<impl Row>,
    result: Def<impl Row>,
}

/// The width of a lane of `vector`, if that is one, two, four or eight bytes.
fn lane_bits(ir: &Ir, vector: Value) -> Option<usize> {
    let bits = vector_type(ir, vector).element.width()?;
    matches!(bits, 8 | 16 | 32 | 64).then_some(bits as usize)
}

impl Verify for BitCast {
    fn verify(&self, ir: &Ir) -> Result {
        let size = |vector| Some(lane_bits(ir, vector)? * ir.ty(vector).lanes());
        let from = size(self.source(ir));
        ensure!(
            ir,
            *self,
            from.is_some() && from == size(self.result(ir)),
            "needs two vectors of one size, with lanes of 8, 16, 32 or 64 bits"
        );
        Ok(())
    }
}

impl Interpret for BitCast {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let source = self.source(ir);
        let result = self.result(ir);
        let [from, to] = [source, result].map(|it| lane_bits(ir, it).expect("it is verified") / 8);
        let lanes = frame.get(source);
        let byte = |position: usize| {
            let lane = lanes.lane(position / from).bits()?;
            Some(lane >> (8 * (position % from)) & 0xff)
        };
        let lane = |lane: usize| {
            let mut bits = 0;
            for offset in 0..to {
                bits |= byte(lane * to + offset)? << (8 * offset);
            }
            Datum::from_bits(bits, ir.ty(result).scalar(), ir.context())
        };
        let lanes = (0..ir.ty(result).lanes()).map(|index| lane(index).unwrap_or(Datum::Poison));
        let cast = Datum::Vector(lanes.collect());
        frame.finish([cast])
    }
}
