//! Packages the kernel with `anysm embed`, and links anysm: statically on Linux, and as a DLL on
//! Windows. No SM is named.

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

/// Windows has no pkg-config, so ANYSM_DIR names the folder with anysm's `bin` and `lib`.
fn link_dll() -> String {
    println!("cargo:rerun-if-env-changed=ANYSM_DIR");
    let prefix = env::var("ANYSM_DIR").expect("set ANYSM_DIR to where anysm is installed");
    println!("cargo:rustc-link-arg={prefix}/lib/libanysm.dll.a");
    prefix + "/bin/anysm.exe"
}

fn link_statically() -> String {
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
    let folder = pkg_config("--variable=libdir");
    println!("cargo:rustc-link-search=native={folder}");
    for flag in pkg_config("--libs-only-l").split_whitespace() {
        match flag {
            "-l:libanysm.a" => println!("cargo:rustc-link-lib=static=anysm"),
            _ => println!("cargo:rustc-link-lib={}", &flag[2..]),
        }
    }
    pkg_config("--variable=tool")
}

fn main() {
    let tool = match env::var_os("CARGO_CFG_WINDOWS") {
        Some(_) => link_dll(),
        None => link_statically(),
    };
    // In a cross build, the target's tool runs as the target's programs do.
    let target = env::var("TARGET").unwrap().to_uppercase().replace('-', "_");
    let runner = env::var(format!("CARGO_TARGET_{target}_RUNNER"));
    let words: Vec<&String> = runner.iter().chain([&tool]).collect();
    let package = env::var("OUT_DIR").unwrap() + "/histogram.anysm";
    let embed = ["embed", "histogram.cu", "-o", &package];
    output_of(Command::new(words[0]).args(&words[1..]).args(embed));
    // A kernel with headers needs a line for each; `--depfile` lists them.
    println!("cargo:rerun-if-changed=histogram.cu");
    println!("cargo:rerun-if-changed={tool}");
    println!("cargo:rerun-if-env-changed=ANYSM_TOOLKITS");
}
