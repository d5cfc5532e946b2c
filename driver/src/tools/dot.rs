//! Control-flow graphs for Graphviz.

use terrace_ir::{FunctionLike, Ir};

/// A graph in the DOT language with a cluster for each function, a node for each block and an edge
/// for each branch.
pub fn control_flow_graph(module: &Ir) -> String {
    let mut functions = Vec::new();
    collect(module, &mut functions);
    let clusters: String = functions
        .iter()
        .enumerate()
        .map(|(number, function)| cluster(number, function))
        .collect();
    format!("digraph {{\n  node [shape=box, fontname=monospace, fontsize=10];\n{clusters}}}\n")
}

fn collect<'a>(ir: &'a Ir, functions: &mut Vec<&'a Ir>) {
    if ir.body().is_some() && ir.implements::<dyn FunctionLike>(ir.root()) {
        functions.push(ir);
    }
    for child in ir.children() {
        collect(child, functions);
    }
}

fn cluster(number: usize, function: &Ir) -> String {
    let name = function
        .symbol_name(function.root())
        .map_or(String::new(), |name| escape(&name));
    let mut dot = format!("  subgraph cluster{number} {{\n    label=\"@{name}\";\n");
    let blocks: Vec<_> = function.blocks(function.body_region()).collect();
    let text = function.print_op(function.root());
    let mut lines: Vec<&str> = text.lines().collect();
    lines.pop();
    // Only the labels of the function's own blocks are not indented. The first line stands for the
    // entry's label.
    let mut texts: Vec<&[&str]> = lines.chunk_by(|_, next| !next.starts_with('^')).collect();
    texts.drain(..texts.len().saturating_sub(blocks.len()));
    for (&block, lines) in blocks.iter().zip(texts) {
        let label: String = lines.iter().map(|line| escape(line) + "\\l").collect();
        let node = |block| {
            format!(
                "f{number}b{}",
                blocks.iter().take_while(|&&other| other != block).count()
            )
        };
        dot += &format!("    {} [label=\"{label}\"];\n", node(block));
        let successors = function.block_successors(block);
        for (position, &successor) in successors.iter().enumerate() {
            let label = if successors.len() > 1 {
                format!(" [label=\"{position}\"]")
            } else {
                String::new()
            };
            dot += &format!("    {} -> {}{label};\n", node(block), node(successor));
        }
    }
    dot + "  }\n"
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}
