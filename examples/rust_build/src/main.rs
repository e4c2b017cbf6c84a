//! usage: rust_build                     counts bytes on the GPU, and checks the counts
//!        rust_build --package > FILE    gives the embedded kernel, for `anysm check FILE`

mod anysm;
mod gpu;

use std::io::{self, Write};
use std::{env, process::ExitCode, ptr::addr_of};

static PACKAGE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/histogram.anysm"));
const NO_GPU: u8 = 77;

fn count_on(gpu: &gpu::Gpu, bytes: &[u8]) -> Result<[u32; 256], String> {
    let mut counts = [0; 256];
    let (input, size, output) = (gpu.upload(bytes)?, bytes.len() as u32, gpu.upload(&counts)?);
    let arguments = [
        addr_of!(input).cast(),
        addr_of!(size).cast(),
        addr_of!(output).cast(),
    ];
    let module = anysm::Module::load(PACKAGE)?;
    unsafe { module.launch("histogram", size.into(), &arguments)? };
    gpu.download(output, &mut counts)?;
    Ok(counts)
}

fn run() -> Result<ExitCode, String> {
    if env::args().any(|word| word == "--package") {
        let mut out = io::stdout();
        let written = out.write_all(PACKAGE).and_then(|()| out.flush());
        return written
            .map(|()| ExitCode::SUCCESS)
            .map_err(|error| error.to_string());
    }
    let gpu = match gpu::Gpu::open()? {
        Some(gpu) => gpu,
        None => {
            println!("skipped: no GPU");
            return Ok(NO_GPU.into());
        }
    };
    let text = "Ship a kernel once; run it on any SM. ".repeat(1001);
    let mut expected = [0; 256];
    for byte in text.bytes() {
        expected[usize::from(byte)] += 1;
    }
    if count_on(&gpu, text.as_bytes())? != expected {
        return Err("the GPU's counts differ from the CPU's".into());
    }
    println!("counted {} bytes on the GPU, as on the CPU", text.len());
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    run().unwrap_or_else(|message| {
        eprintln!("{message}");
        ExitCode::FAILURE
    })
}
