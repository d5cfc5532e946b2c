//! A target's register classes in regalloc2's terms.

use regalloc2::{MachineEnv, PReg, PRegSet, RegClass};
use terrace_dialects::machine::MachineRegister;
use terrace_ir::Type;

use super::RegisterClass;

/// regalloc2's three classes. Their names mean nothing to it.
const CLASSES: [RegClass; 3] = [RegClass::Int, RegClass::Float, RegClass::Vector];

pub(super) struct Classes<R> {
    classes: Vec<RegisterClass<R>>,
    pub environment: MachineEnv,
    /// The registers that a call destroys.
    pub caller_saved: PRegSet,
    /// The register of each [`PReg::index`].
    registers: Vec<Option<R>>,
}

pub(super) fn preg(register: impl MachineRegister, class: RegClass) -> PReg {
    PReg::new(register.number().into(), class)
}

impl<R: MachineRegister> Classes<R> {
    pub(crate) fn new(classes: Vec<RegisterClass<R>>, is_costly: impl Fn(R) -> bool) -> Self {
        assert!(
            (1..=3).contains(&classes.len()),
            "a target has one to three register classes"
        );
        let mut registers = vec![None; PReg::NUM_INDEX];
        let mut set_of = |members: &[R], class| {
            let mut set = PRegSet::empty();
            for &register in members {
                set.add(preg(register, class));
                registers[preg(register, class).index()] = Some(register);
            }
            set
        };
        let mut preferred = [PRegSet::empty(); 3];
        let mut others = [PRegSet::empty(); 3];
        let mut caller_saved = PRegSet::empty();
        for (position, class) in classes.iter().enumerate() {
            let (mut costly, cheap): (Vec<R>, Vec<R>) =
                class.caller_saved.iter().partition(|&&it| is_costly(it));
            costly.extend(&class.callee_saved);
            preferred[position] = set_of(&cheap, CLASSES[position]);
            others[position] = set_of(&costly, CLASSES[position]);
            caller_saved.union_from(set_of(&class.caller_saved, CLASSES[position]));
        }
        let environment = MachineEnv {
            preferred_regs_by_class: preferred,
            non_preferred_regs_by_class: others,
            scratch_by_class: [None; 3],
            fixed_stack_slots: Vec::new(),
        };
        Self {
            classes,
            environment,
            caller_saved,
            registers,
        }
    }

    /// The class that holds a `ty`.
    pub(crate) fn of(&self, ty: Type) -> Option<RegClass> {
        let position = self.classes.iter().position(|class| class.ty == ty)?;
        Some(CLASSES[position])
    }

    pub(crate) fn ty(&self, class: RegClass) -> Type {
        self.classes[class as usize].ty
    }

    /// The register that the allocator has picked.
    pub(crate) fn register(&self, preg: PReg) -> R {
        self.registers[preg.index()].expect("the register is of its class")
    }

    /// The allocator's name for `register`, unless it never picks that.
    pub(crate) fn find(&self, register: R) -> Option<PReg> {
        let mut candidates = CLASSES.into_iter().map(|class| preg(register, class));
        candidates.find(|preg| self.registers[preg.index()] == Some(register))
    }

    /// The unit in which regalloc2 counts the stack.
    pub(crate) fn slot_bytes(&self) -> usize {
        self.classes[0].spill_bytes as usize
    }

    /// How many of those units a value of `class` takes.
    pub(crate) fn slot_count(&self, class: RegClass) -> usize {
        let class = self.classes.get(class as usize);
        class.map_or(1, |class| class.spill_bytes as usize / self.slot_bytes())
    }

    /// The most that any value takes.
    pub(crate) fn max_slot_count(&self) -> usize {
        let counts = CLASSES.map(|class| self.slot_count(class));
        counts.into_iter().fold(1, usize::max)
    }
}
