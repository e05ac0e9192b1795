//! Fast, bitwise reproducible collectives.
