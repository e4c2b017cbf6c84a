//! GPU memory, which anysm leaves to the host; a CUDA crate would do as well. The driver is opened
//! at run time, so the program starts without one. Memory is freed when the process ends.

use std::ffi::c_void;
use std::os::raw::c_int;
use std::{mem, ptr};

#[cfg(unix)]
extern "C" {
    fn dlopen(name: *const u8, flags: c_int) -> *mut c_void;
    #[link_name = "dlsym"]
    fn find_function(library: *mut c_void, name: *const u8) -> *mut c_void;
}

#[cfg(unix)]
unsafe fn open_driver() -> *mut c_void {
    const RTLD_NOW: c_int = 2;
    dlopen(b"libcuda.so.1\0".as_ptr(), RTLD_NOW)
}

#[cfg(windows)]
extern "system" {
    fn LoadLibraryA(name: *const u8) -> *mut c_void;
    #[link_name = "GetProcAddress"]
    fn find_function(library: *mut c_void, name: *const u8) -> *mut c_void;
}

#[cfg(windows)]
unsafe fn open_driver() -> *mut c_void {
    LoadLibraryA(b"nvcuda.dll\0".as_ptr())
}

macro_rules! call {
    ($gpu:expr, $name:literal $(, $argument:expr => $type:ty)*) => {{
        type Function = Option<unsafe extern "C" fn($($type),*) -> c_int>;
        let address = find_function($gpu.0, concat!($name, "\0").as_ptr());
        match mem::transmute::<*mut c_void, Function>(address).map(|f| f($($argument),*)) {
            Some(0) => Ok(()),
            Some(code) => Err(format!("{} failed with CUDA error {code}", $name)),
            None => Err(format!("the driver has no {}", $name)),
        }
    }};
}

pub struct Gpu(*mut c_void);

impl Gpu {
    /// Makes GPU 0's primary context current. `None` if there is no driver or no GPU.
    pub fn open() -> Result<Option<Self>, String> {
        unsafe {
            let gpu = Self(open_driver());
            if gpu.0.is_null() || call!(gpu, "cuInit", 0 => u32).is_err() {
                return Ok(None);
            }
            let mut context = ptr::null_mut();
            call!(gpu, "cuDevicePrimaryCtxRetain", &mut context => *mut *mut c_void, 0 => c_int)?;
            call!(gpu, "cuCtxSetCurrent", context => *mut c_void)?;
            Ok(Some(gpu))
        }
    }

    /// Gives the device address of a copy.
    pub fn upload<T: Copy>(&self, values: &[T]) -> Result<u64, String> {
        let (from, size) = (values.as_ptr().cast(), mem::size_of_val(values));
        let mut to = 0;
        unsafe {
            call!(self, "cuMemAlloc_v2", &mut to => *mut u64, size => usize)?;
            call!(self, "cuMemcpyHtoD_v2", to => u64, from => *const u8, size => usize)?;
        }
        Ok(to)
    }

    /// Waits for the kernels that were launched.
    pub fn download(&self, from: u64, values: &mut [u32]) -> Result<(), String> {
        let (to, size) = (values.as_mut_ptr(), mem::size_of_val(values));
        unsafe { call!(self, "cuMemcpyDtoH_v2", to => *mut u32, from => u64, size => usize) }
    }
}
