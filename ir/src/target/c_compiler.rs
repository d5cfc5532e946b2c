//! The C compiler whose code a target's is linked with.

/// What a C compiler says of the code that it makes.
pub trait CCompiler {
    /// The value of a macro that it predefines.
    fn macro_value(&self, name: &str) -> Option<&str>;

    /// What follows `prefix` in the last of its flags that starts so.
    fn flag_value(&self, prefix: &str) -> Option<&str>;

    /// The name of the processor that it tunes for, if its flags give one.
    fn tuned_processor(&self) -> Option<&str> {
        self.flag_value("-mtune=").or(self.flag_value("-march="))
    }
}
