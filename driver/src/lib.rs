//! A multi-dialect compiler framework with polyhedral scheduling and its own back end.
