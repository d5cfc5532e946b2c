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
    let heights = heights(&needs);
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

/// For each line, the length of the longest chain of lines that wait for it.
fn heights(needs: &[Vec<(usize, Latency)>]) -> Vec<u32> {
    let mut heights = vec![0; needs.len()];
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
    heights
}

/// An instruction of the packet that is being filled.
struct Member {
    /// That of its line.
    position: usize,
    /// The form in which it joined.
    inst: Inst,
}

/// Where the line at `position` goes in `packet`, which is in the order of the program.
fn place_in(packet: &[Member], position: usize) -> usize {
    packet.partition_point(|member| member.position < position)
}

struct Scheduler<'a> {
    lines: &'a [Line],
    needs: Vec<Vec<(usize, Latency)>>,
    /// The packet of each line.
    placed: Vec<Option<usize>>,
    packets: Vec<Packet>,
}

impl Scheduler<'_> {
    /// `None` if no line can start the packet.
    fn fill_packet(&mut self, waiting: &mut Vec<usize>) -> Option<()> {
        let mut packet = Vec::new();
        while let Some(member) = self.take_next(waiting, &packet) {
            self.placed[member.position] = Some(self.packets.len());
            packet.insert(place_in(&packet, member.position), member);
        }
        if packet.is_empty() {
            return None;
        }
        let line = |member: Member| self.lines[member.position].with(member.inst);
        self.packets.push(packet.into_iter().map(line).collect());
        Some(())
    }

    /// Takes the first of the `waiting` lines that can join `packet`.
    fn take_next(&self, waiting: &mut Vec<usize>, packet: &[Member]) -> Option<Member> {
        for (rank, &position) in waiting.iter().enumerate() {
            if let Some(inst) = self.admit(position, packet) {
                waiting.remove(rank);
                return Some(Member { position, inst });
            }
        }
        None
    }

    /// The form in which a line can join `packet`, if it can.
    fn admit(&self, position: usize, packet: &[Member]) -> Option<Inst> {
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
        let mut members: SmallVec<[&Inst; 5]> = packet.iter().map(|member| &member.inst).collect();
        members.insert(place_in(packet, position), &inst);
        let fits = arrange(&members).is_some();
        drop(members);
        fits.then_some(inst)
    }
}
