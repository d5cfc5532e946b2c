//! What a loop would cost as the innermost of its band, in bytes fetched for each iteration.

use super::CostModel;
use crate::nest::Stride;

impl CostModel {
    /// What an access to elements of `element_bytes` fetches anew when it moves by `stride`.
    pub(crate) fn access_cost(&self, stride: Stride, element_bytes: u64) -> u64 {
        match stride {
            Stride::Zero => 0,
            Stride::Unit | Stride::Backward => element_bytes.min(self.line_bytes()),
            Stride::Other => self.line_bytes(),
        }
    }

    /// What it costs, for each store, that the loop carries a dependence and so gets no lanes.
    /// That is worse than a few unit strides, but better than one walk along a column.
    pub(crate) fn serial_cost(&self) -> u64 {
        self.line_bytes() / 2
    }
}
