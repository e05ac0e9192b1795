//! Serial definitions of ringfold's results, independent of the engine.
