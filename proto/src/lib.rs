//! The gRPC contracts between Ferrule's reconciler and its services.
//!
//! The `.proto` files beside this crate are the contracts, and say what each field means.

/// Declares the module of one contract.
macro_rules! contract {
    ($name:ident, $package:tt) => {
        #[doc = concat!("The `", $package, "` contract.")]
        pub mod $name {
            /// Version 1.
            #[allow(missing_docs, clippy::all, clippy::pedantic, reason = "generated code")]
            pub mod v1 {
                tonic::include_proto!($package);
            }
        }
    };
}

contract!(ipam, "ferrule.ipam.v1");
contract!(renderer, "ferrule.renderer.v1");
contract!(selector, "ferrule.selector.v1");

/// The largest data template: as JSON when it is admitted, and as it is sent to the renderer, which
/// is never more. A larger one would hardly fit its Secrets.
pub const MAX_TEMPLATE_BYTES: usize = 1 << 20;

/// Every contract as an encoded `FileDescriptorSet`, for gRPC reflection.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
