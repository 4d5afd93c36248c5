//! Taking the process's standard streams for the protocol alone.

use std::{fs::File, io};

use super::{lines::Input, outbox::Output};

#[cfg(unix)]
pub(crate) use unix::{take_stdio, take_streams};
#[cfg(windows)]
pub(crate) use windows::{take_stdio, take_streams};

/// Reads and writes on tokio's blocking pool, which suits a file or a terminal.
fn blocking(file: File) -> Box<tokio::fs::File> {
    Box::new(tokio::fs::File::from_std(file))
}

#[cfg(unix)]
mod unix {
    use std::os::{
        fd::{AsFd, OwnedFd},
        unix::{fs::FileTypeExt, net::UnixStream},
    };

    use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
    use tokio::net::unix::pipe;

    use super::*;

    /// Puts back the streams' flags, which are shared with whoever else holds them.
    pub(crate) struct Restore([(OwnedFd, OFlags); 2]);

    impl Drop for Restore {
        fn drop(&mut self) {
            for (stream, flags) in &self.0 {
                let _ = fcntl_setfl(stream, *flags);
            }
        }
    }

    /// The real input and output. The program's own are then empty, and standard error.
    pub(crate) fn take_streams() -> io::Result<(File, File)> {
        let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        Ok((input, output))
    }

    pub(crate) fn take_stdio() -> io::Result<(Input, Output, Restore)> {
        let (input, output) = take_streams()?;
        let saved =
            |stream: &File| io::Result::Ok((stream.try_clone()?.into(), fcntl_getfl(stream)?));
        let restore = Restore([saved(&input)?, saved(&output)?]);
        let input: Input = match input.metadata()?.file_type() {
            kind if kind.is_fifo() => Box::new(pipe::Receiver::from_file(input)?),
            kind if kind.is_socket() => Box::new(socket(input)?),
            _ => blocking(input),
        };
        let output: Output = match output.metadata()?.file_type() {
            kind if kind.is_fifo() => Box::new(pipe::Sender::from_file(output)?),
            kind if kind.is_socket() => Box::new(socket(output)?),
            _ => blocking(output),
        };
        Ok((input, output, restore))
    }

    /// Hosts built on Node give their children sockets, not pipes.
    fn socket(stream: File) -> io::Result<tokio::net::UnixStream> {
        let stream = UnixStream::from(OwnedFd::from(stream));
        stream.set_nonblocking(true)?;
        tokio::net::UnixStream::from_std(stream)
    }
}

#[cfg(windows)]
mod windows {
    use std::os::windows::io::{AsHandle, AsRawHandle, IntoRawHandle};

    use windows_sys::Win32::System::Console::{STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle};

    use super::*;

    #[allow(unsafe_code, reason = "the standard library cannot redirect a standard handle")]
    pub(crate) fn take_streams() -> io::Result<(File, File)> {
        let input = File::from(io::stdin().as_handle().try_clone_to_owned()?);
        let output = File::from(io::stdout().as_handle().try_clone_to_owned()?);
        let nothing = File::open("NUL")?.into_raw_handle();
        for (stream, handle) in
            [(STD_INPUT_HANDLE, nothing), (STD_OUTPUT_HANDLE, io::stderr().as_raw_handle())]
        {
            // SAFETY: both handles stay open for the rest of the process.
            if unsafe { SetStdHandle(stream, handle) } == 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok((input, output))
    }

    pub(crate) fn take_stdio() -> io::Result<(Input, Output, ())> {
        take_streams().map(|(input, output)| (blocking(input), blocking(output), ()))
    }
}
