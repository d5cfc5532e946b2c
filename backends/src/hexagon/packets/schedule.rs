//! A list scheduler: it fills one packet after another, with the instructions on the longest chains
//! first.

use smallvec::SmallVec;
use terrace_dialects::hexagon::{Inst, Unit, Variant};

use super::dependence::{Latency, dependences};
use super::slots::arrange;
use crate::hexagon::code::Line;

/// The instructions of a packet, in the order of the program.
pub(super) type Packet = Vec<Line>;

/// `None` if a new-value jump cannot share a packet with what computes its value.
pub(super) fn schedule(lines: &[Line]) -> Option<Vec<Packet>> {
    let needs = dependences(lines);
    let mut heights = vec![0; lines.len()];
    for (later, needs) in needs.iter().enumerate().rev() {
        for &(earlier, latency) in needs {
            let gap = match latency {
                Latency::None => 0,
                Latency::NewGuard | Latency::NewValue => 1,
                Latency::Packet => 4,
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
    needs: Vec<Vec<(usize, Latency)>>,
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
        if packet.is_empty() {
            return None;
        }
        self.packets.push(
            packet
                .into_iter()
                .map(|(position, inst)| self.lines[position].with(inst))
                .collect(),
        );
        Some(())
    }

    /// The form in which a line can join `packet`, if it can.
    fn admit(&self, position: usize, packet: &[(usize, Inst)]) -> Option<Inst> {
        let mut has_new_guard = false;
        let mut has_new_value = false;
        for &(earlier, latency) in &self.needs[position] {
            match latency {
                _ if self.placed[earlier]? < self.packets.len() => {}
                Latency::None => {}
                Latency::NewGuard => has_new_guard = true,
                Latency::NewValue => has_new_value = true,
                Latency::Packet => return None,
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
