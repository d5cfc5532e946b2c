//! The loop passes on seeded random nests, against the interpreter.

mod schedulers;
#[path = "../shared/seeds.rs"]
mod seeds;
mod vectorizer;
#[path = "../shared/writer.rs"]
mod writer;
