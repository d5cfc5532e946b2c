//! What one definition yields: accessors, a builder, syntax, a verifier, folding and
//! interpretation.

use terrace::dialects::arith::MulI;
use terrace::prelude::*;

use crate::{assert_holds, first_function, parse};

/// The distance between two unsigned integers.
#[op(
    "my.dist",
    format = "$lhs `,` $rhs attr-dict `:` type($result)",
    is(Pure, Commutative, Elementwise)
)]
struct Dist<T: IntLike> {
    lhs: Operand<T>,
    rhs: Operand<T>,
    result: Def<T>,
}

#[eval]
impl Eval for Dist {
    fn eval(lhs: Int, rhs: Int) -> Int {
        lhs.with_value(lhs.unsigned().abs_diff(rhs.unsigned()))
    }
}

#[derive(Keyword, Clone, Copy, Debug, PartialEq)]
enum Order {
    InOrder,
    #[keyword("any")]
    Unordered,
}

/// A bounded queue.
#[dialect_type("my.queue")]
struct Queue {
    element: Type,
    capacity: i64,
}

impl Validate for Queue {
    fn validate(&self) -> Result<(), InvalidParameters> {
        if self.capacity > 0 {
            Ok(())
        } else {
            Err(InvalidParameters::new("a queue needs room"))
        }
    }
}

/// How urgent something is.
#[dialect_attr("my.priority")]
#[derive(Debug, PartialEq)]
struct Priority {
    level: i32,
    order: Order,
}

/// Has a field of most kinds.
#[op(
    "my.send",
    format = "$order $queue `[` $items `]` (`if` $guard^)? (`at` `` $priority^)? (`retries` $retries^)? attr-dict \
              `:` type($queue) `,` `[` type($items) `]` (`->` type($receipt)^)? (`then` $then^)?",
    terminator = Done,
    implements(Cost)
)]
struct Send {
    order: Order,
    #[writes]
    queue: Operand<impl Queue>,
    items: Vec<Operand>,
    guard: Option<Operand<I1>>,
    priority: Option<Priority>,
    #[default(3)]
    retries: i64,
    receipt: Option<Def>,
    then: Region,
}

impl Verify for Send {
    fn verify(&self, ir: &Ir) -> Result {
        let capacity = ir
            .ty(self.queue(ir))
            .get::<Queue>()
            .map_or(0, |queue| queue.capacity);
        ensure!(
            ir,
            *self,
            self.items(ir).len() as i64 <= capacity,
            "overfills its queue"
        );
        Ok(())
    }
}

/// Ends the region of a `my.send`.
#[op("my.done", format = "attr-dict", is(Yields), parent("my.send"))]
struct Done {}

/// Goes to any of some blocks.
#[op(
    "my.choose",
    format = "$fallback `or` `[` $choices `]` attr-dict",
    is(Terminator)
)]
struct Choose {
    fallback: Successor,
    choices: Vec<Successor>,
}

#[interface]
trait Cost {
    fn cost(&self, ir: &Ir) -> usize;
}

impl Cost for Send {
    fn cost(&self, ir: &Ir) -> usize {
        self.items(ir).len()
    }
}

impl Cost for MulI {
    fn cost(&self, _: &Ir) -> usize {
        30
    }
}

fn context() -> Context {
    let dialect = Dialect::new("my", "")
        .with_ops(ops![Dist, Send, Done, Choose])
        .with_type::<Queue>()
        .with_attr::<Priority>();
    crate::context(|registry| registry.add_dialect(dialect).attach::<MulI, dyn Cost>())
}

#[test]
fn an_adapter_gives_an_op_an_interface_when_both_are_foreign() {
    struct FirstOperand(Op);

    impl Fold for FirstOperand {
        fn fold(&self, ir: &Ir) -> Option<Folded> {
            Some(ir.operands(self.0)[0].into())
        }
    }

    let kind = terrace::dialects::math::Sin::kind();
    let context = crate::context(|registry| {
        registry.attach_with::<dyn Fold>(kind, |op| Box::new(FirstOperand(op)))
    });
    let mut module = parse(
        &context,
        "func.func @f(%x: f32) -> f32 { %y = math.sin %x : f32 return %y : f32 }",
    )
    .unwrap();
    Pipeline::parse(&context, "canonicalize")
        .unwrap()
        .run(&mut module)
        .unwrap();
    crate::assert_holds(module, "return %arg0");
}

const SENDS: &str = "module {
  func.func @f(%arg0: !my.queue<i32, 2>, %arg1: i32, %arg2: i1) {
    my.send any %arg0[] : !my.queue<i32, 2>, []
    %0 = my.send in_order %arg0[%arg1, %arg1] if %arg2 at<7, any> retries 0 {note} : !my.queue<i32, 2>, [i32, i32] -> i64 then {
      %2 = arith.muli %arg1, %arg1 : i32
    }
    my.choose ^bb1 or[^bb2(%arg1 : i32), ^bb1]
  ^bb1:
    my.choose ^bb2(%arg1 : i32) or[]
  ^bb2(%1: i32):
    return
  }
}
";

#[test]
fn both_forms_read_back() {
    let context = context();
    let module = parse(&context, SENDS).unwrap();
    assert_eq!(module.to_string(), SENDS);
    let mut options = PrintOptions::default();
    options.generic = true;
    assert_eq!(
        parse(&context, &module.print(options)).unwrap().to_string(),
        SENDS
    );
}

#[test]
fn accessors_and_setters_keep_the_fields_apart() {
    let mut module = parse(&context(), SENDS).unwrap();
    let ir = first_function(&mut module);
    let (&[bare, full], &[_, item, guard]) =
        (&ir.find_all::<Send>()[..], ir.args(ir.body().unwrap()))
    else {
        panic!()
    };
    assert_eq!(
        (
            bare.order(ir),
            bare.guard(ir),
            bare.priority(ir),
            bare.retries(ir)
        ),
        (Order::Unordered, None, None, 3)
    );
    assert_eq!(
        (full.items(ir), full.guard(ir), full.retries(ir)),
        (&[item, item][..], Some(guard), 0)
    );
    assert_eq!(
        full.priority(ir),
        Some(Priority {
            level: 7,
            order: Order::Unordered
        })
    );
    assert_eq!(
        (
            bare.receipt(ir),
            full.receipt(ir).map(|receipt| ir.ty(receipt))
        ),
        (None, Some(Type::i64()))
    );
    full.set_items(ir, &[item]);
    bare.set_guard(ir, Some(guard));
    full.set_retries(ir, 3);
    assert_holds(ir.print_op(bare), "any %arg0[] if %arg2 :");
    assert_holds(
        ir.print_op(full),
        "in_order %arg0[%arg1] if %arg2 at<7, any> {note}",
    );
}

#[test]
fn mistakes_are_refused() {
    for (op, expected) in [
        (
            "%0 = my.dist %x, %x : f32",
            "needs 'lhs' to be a signless integer or index",
        ),
        (
            "my.send any %x[] : f32, []",
            "needs 'queue' to be a `!my.queue`, but it is 'f32'",
        ),
        (
            "my.send any %q[%x, %x] : !my.queue<f32, 1>, [f32, f32]",
            "'my.send' op overfills its queue",
        ),
        (
            "my.send any %q[] : !my.queue<f32, 0>, []",
            "a queue needs room",
        ),
        (
            "my.send some %q[] : !my.queue<f32, 1>, []",
            "expected one of in_order, any, found 'some'",
        ),
        (
            "my.send any %q[] : !my.queu<f32, 1>, []",
            "there is no type '!my.queu'; did you mean 'my.queue'?",
        ),
        ("my.done", "must be directly inside 'my.send'"),
    ] {
        let text = format!("func.func @f(%q: !my.queue<f32, 1>, %x: f32) {{ {op} \n return }}");
        assert_holds(parse(&context(), &text).unwrap_err(), expected);
    }
}

#[test]
fn an_interface_reaches_own_and_foreign_ops() {
    let mut module = parse(&context(), SENDS).unwrap();
    let ir = first_function(&mut module);
    let costs = ir
        .descendants(ir.root())
        .filter_map(|op| Some(ir.interface::<dyn Cost>(op)?.cost(ir)));
    assert_eq!(costs.collect::<Vec<_>>(), [0, 2, 30]);
}

const DISTANCES: &str =
    "func.func @f(%x: i8, %y: i8, %q: !my.queue<i8, 1>) -> (vector<2xi8>, i8, i8) {
  %a = arith.constant dense<[3, 200]> : vector<2xi8>
  %b = arith.constant dense<100> : vector<2xi8>
  %folded = my.dist %a, %b : vector<2xi8>
  %first = my.dist %x, %y : i8
  %second = my.dist %y, %x : i8
  %dead = my.dist %x, %x : i8
  %unused = my.send any %q[] : !my.queue<i8, 1>, [] -> i8
  return %folded, %first, %second : vector<2xi8>, i8, i8
}";

#[test]
fn the_general_passes_work_on_a_new_op() {
    let context = context();
    let after = |pipeline| {
        let mut module = parse(&context, DISTANCES).unwrap();
        Pipeline::parse(&context, pipeline)
            .unwrap()
            .run(&mut module)
            .map(|_| module.to_string())
    };
    assert_holds(
        after("canonicalize").unwrap(),
        "arith.constant dense<[97, 100]>",
    );
    assert_holds(after("cse").unwrap(), "return %0, %1, %1");
    assert_eq!(after("dce").unwrap().matches("my.dist").count(), 3);
    assert_holds(after("canonicalize,cse,dce").unwrap(), "my.send");
}

#[test]
fn a_built_op_infers_its_type_and_is_interpreted() {
    let context = context();
    let types = [Type::int(8); 2];
    let mut function = terrace::dialects::func::Func::define(
        &context,
        Location::Unknown,
        "f",
        &types,
        &types[..1],
    );
    let entry = function.body().unwrap();
    let &[x, y] = function.args(entry) else {
        panic!()
    };
    let mut builder = Builder::new(&mut function, InsertPoint::End(entry), Location::Unknown);
    let distance = Dist::build(&mut builder, x, y);
    terrace::dialects::func::Return::build(&mut builder, &[distance]);
    let mut module = Ir::module(&context, Location::Unknown);
    let body = module.body().unwrap();
    Builder::new(&mut module, InsertPoint::End(body), Location::Unknown).insert_nested(function);
    module.verify().unwrap();
    let results = Interpreter::new(&module)
        .call("f", &[Int::new(5, 8).into(), Int::new(12, 8).into()])
        .unwrap();
    assert_eq!(results[0], Int::new(7, 8).into());
}
