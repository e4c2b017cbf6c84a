//! The part of anysm.h that it takes to launch an embedded kernel.

use std::ffi::{c_void, CStr, CString};
use std::os::raw::{c_char, c_int};
use std::{mem, ptr};

type Handle = *mut c_void;

#[repr(C)]
struct Package {
    data: *const u8,
    size: usize,
}

#[repr(C)]
struct Launch {
    size: usize,
    extent: [u64; 3],
    block: [u32; 3],
    cluster: [u32; 3],
    shared_bytes: u32,
    flags: u32,
    stream: Handle,
}

const LAUNCH_COVER: u32 = 1;
const UNCHECKED: usize = usize::MAX;

extern "C" {
    fn anysm_last_error() -> *const c_char;
    fn anysm_runtime_create(options: *const c_void, runtime: &mut Handle) -> c_int;
    fn anysm_runtime_destroy(runtime: Handle);
    fn anysm_module_load_package(runtime: Handle, package: Package, module: &mut Handle) -> c_int;
    fn anysm_module_destroy(module: Handle);
    fn anysm_module_kernel(
        module: Handle,
        name: *const c_char,
        parameters: *const c_void,
        count: usize,
        kernel: &mut Handle,
    ) -> c_int;
    fn anysm_kernel_launch(
        kernel: Handle,
        launch: &Launch,
        arguments: *const *const c_void,
    ) -> c_int;
}

fn check(status: c_int) -> Result<(), String> {
    if status == 0 {
        return Ok(());
    }
    let message = unsafe { CStr::from_ptr(anysm_last_error()) };
    Err(message.to_string_lossy().into_owned())
}

/// A handle, and the function that destroys it.
struct Owned(Handle, unsafe extern "C" fn(Handle));

impl Drop for Owned {
    fn drop(&mut self) {
        unsafe { (self.1)(self.0) }
    }
}

pub struct Module(Owned);

impl Module {
    /// Takes what `anysm embed -o` wrote.
    pub fn load(package: &'static [u8]) -> Result<Self, String> {
        let mut runtime = Owned(ptr::null_mut(), anysm_runtime_destroy);
        let mut module = Owned(ptr::null_mut(), anysm_module_destroy);
        let (data, size) = (package.as_ptr(), package.len());
        let package = Package { data, size };
        unsafe {
            check(anysm_runtime_create(ptr::null(), &mut runtime.0))?;
            check(anysm_module_load_package(runtime.0, package, &mut module.0))?;
        }
        Ok(Self(module))
    }

    /// Runs at least `threads` threads, in blocks of 256, on the default stream.
    ///
    /// # Safety
    /// `arguments` must point to a value of the right type for each of the kernel's parameters.
    pub unsafe fn launch(
        &self,
        name: &str,
        threads: u64,
        arguments: &[*const c_void],
    ) -> Result<(), String> {
        let name = CString::new(name).map_err(|error| error.to_string())?;
        let mut kernel = ptr::null_mut();
        check(anysm_module_kernel(
            self.0 .0,
            name.as_ptr(),
            ptr::null(),
            UNCHECKED,
            &mut kernel,
        ))?;
        let launch = Launch {
            size: mem::size_of::<Launch>(),
            extent: [threads, 1, 1],
            block: [256, 1, 1],
            cluster: [0; 3],
            shared_bytes: 0,
            flags: LAUNCH_COVER,
            stream: ptr::null_mut(),
        };
        check(anysm_kernel_launch(kernel, &launch, arguments.as_ptr()))
    }
}
