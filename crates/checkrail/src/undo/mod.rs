//! Works out what a saved call took, and puts it back.

pub mod restore;
pub mod taken;
