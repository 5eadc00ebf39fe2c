//! Links `checkrail-hook` at a fixed address, so that the loader has nothing to relocate on each start.
//!
//! That gives up address randomisation of the program's own code. The hook listens on no socket, and
//! `checkrail`, which does, keeps it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = std::env::var("TARGET").unwrap_or_default();
    let features = std::env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    if target.ends_with("-linux-gnu") && !features.contains("crt-static") {
        println!("cargo::rustc-link-arg-bin=checkrail-hook=-no-pie");
    }
}
