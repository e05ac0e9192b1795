//! The ringfold command.
