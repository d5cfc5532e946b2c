//! A list scheduler: it fills one packet after another, with the instructions on the longest chains first.

use smallvec::SmallVec;
use terrace_dialects::hexagon::{Inst, Unit, Variant};

use super::dependence::{Wait, dependences};
use super::slots::arrange;
use crate::hexagon::code::Line;

/// The instructions of a packet, in the order of the program.
pub(super) type Packet = Vec<Line>;

/// `None` if a new-value jump cannot share a packet with what computes its value.
pub(super) fn schedule(lines: &[Line]) -> Option<Vec<Packet>> {
    let needs = dependences(lines);
    let mut heights = vec![0; lines.len()];
    for (later, needs) in needs.iter().enumerate().rev() {
        for &(earlier, wait) in needs {
            let gap = match wait {
                Wait::None => 0,
                Wait::NewGuard | Wait::NewValue => 1,
                Wait::Packet => 4,
            };
            heights[earlier] = heights[earlier].max(heights[later] + gap);
        }
    }
    let mut waiting: Vec<usize> = (0..lines.len()).collect();
    waiting.sort_by_key(|&position| std::cmp::Reverse(heights[position]));
    let mut scheduler = Scheduler {
        lines,
        needs,
        placed: vec![None; lines.len()],
        packets: Vec::new(),
    };
    while !waiting.is_empty() {
        scheduler.fill_packet(&mut waiting)?;
    }
    Some(scheduler.packets)
}

struct Scheduler<'a> {
    lines: &'a [Line],
    needs: Vec<Vec<(usize, Wait)>>,
    /// The packet of each line.
    placed: Vec<Option<usize>>,
    packets: Vec<Packet>,
}

impl Scheduler<'_> {
    fn fill_packet(&mut self, waiting: &mut Vec<usize>) -> Option<()> {
        let mut packet: Vec<(usize, Inst)> = Vec::new();
        while let Some((rank, inst)) = waiting
            .iter()
            .enumerate()
            .find_map(|(rank, &position)| Some((rank, self.admit(position, &packet)?)))
        {
            let position = waiting.remove(rank);
            self.placed[position] = Some(self.packets.len());
            packet.insert(
                packet.partition_point(|member| member.0 < position),
                (position, inst),
            );
        }
        let is_stuck = packet.is_empty();
        self.packets.push(
            packet
                .into_iter()
                .map(|(position, inst)| self.lines[position].with(inst))
                .collect(),
        );
        (!is_stuck).then_some(())
    }

    /// The form in which a line can join `packet`, if it can.
    fn admit(&self, position: usize, packet: &[(usize, Inst)]) -> Option<Inst> {
        let (mut has_new_guard, mut has_new_value) = (false, false);
        for &(earlier, wait) in &self.needs[position] {
            match wait {
                _ if self.placed[earlier]? < self.packets.len() => {}
                Wait::None => {}
                Wait::NewGuard => has_new_guard = true,
                Wait::NewValue => has_new_value = true,
                Wait::Packet => return None,
            }
        }
        let mut inst = Inst {
            has_new_guard,
            ..self.lines[position].inst.clone()
        };
        match inst.opcode.unit() {
            Unit::Store if has_new_value => inst.opcode = inst.opcode.variant(Variant::NewValue)?,
            Unit::NewJump if !has_new_value => return None,
            _ => {}
        }
        let mut members: SmallVec<[&Inst; 5]> = packet.iter().map(|member| &member.1).collect();
        members.insert(packet.partition_point(|member| member.0 < position), &inst);
        let fits = arrange(&members).is_some();
        drop(members);
        fits.then_some(inst)
    }
}
