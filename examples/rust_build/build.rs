//! Packages the kernel with `anysm embed`, and links anysm statically. No SM is named.

use std::{env, process::Command};

fn output_of(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{errors}");
    for line in errors.lines() {
        println!("cargo:warning={line}");
    }
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

fn pkg_config(question: &str) -> String {
    output_of(Command::new("pkg-config").args([question, "anysm-static"]))
}

fn main() {
    let tool = pkg_config("--variable=tool");
    let package = env::var("OUT_DIR").unwrap() + "/histogram.anysm";
    output_of(Command::new(&tool).args(["embed", "histogram.cu", "-o", &package]));
    // A kernel with headers needs a line for each; `--depfile` lists them.
    println!("cargo:rerun-if-changed=histogram.cu");
    println!("cargo:rerun-if-changed={tool}");
    println!("cargo:rerun-if-env-changed=ANYSM_TOOLKITS");
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");

    let folder = pkg_config("--variable=libdir");
    println!("cargo:rustc-link-search=native={folder}");
    for flag in pkg_config("--libs-only-l").split_whitespace() {
        match flag {
            "-l:libanysm.a" => println!("cargo:rustc-link-lib=static=anysm"),
            _ => println!("cargo:rustc-link-lib={}", &flag[2..]),
        }
    }
}
