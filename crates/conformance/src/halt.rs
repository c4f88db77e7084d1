//! How a rule ends early.

use crate::Error;

/// Why a rule ends early.
#[derive(Debug)]
pub enum Halt {
    /// The server breaks it in this way.
    Broken(String),
    Skip(String),
    /// No other rule can run either.
    Abort(Error),
}

pub type Step<T = ()> = Result<T, Halt>;

macro_rules! broken {
    ($($how:tt)+) => { $crate::halt::Halt::Broken(format!($($how)+)) };
}
macro_rules! ensure {
    ($holds:expr, $($how:tt)+) => {
        if !$holds {
            return Err($crate::halt::broken!($($how)+));
        }
    };
}
pub(crate) use {broken, ensure};
