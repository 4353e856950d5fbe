//! Tracks a command and all of its descendant processes, including those that leave its process group.

use std::{
    collections::HashSet,
    io,
    os::unix::process::CommandExt,
    process::{Child, Command},
};

use nix::{
    sys::{
        signal::{Signal, kill},
        wait::{WaitPidFlag, WaitStatus, waitpid},
    },
    unistd::{Pid, getpgid, getpid},
};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};
use tokio::{
    io::AsyncRead,
    net::unix::pipe,
    signal::unix::{self, SignalKind},
};

/// Gives `command` its own process group, which a signal to this process's group does not reach. Returns
/// one pipe for both its stdout and stderr.
pub(crate) fn isolate_command(
    command: &mut tokio::process::Command,
) -> io::Result<impl AsyncRead + Send + Unpin + use<>> {
    let (reader, writer) = io::pipe()?;
    command.process_group(0).stdout(writer.try_clone()?).stderr(writer);
    pipe::Receiver::from_owned_fd(reader.into())
}

/// Treats every descendant of the current process as a member, so the process must spawn no other children.
#[derive(Debug)]
pub(crate) struct ProcessTree {
    root: Child,
    root_exit_code: Option<u8>,
    sigchld: unix::Signal,
    /// The members at the last scan, kept because an OS without a child subreaper loses track of orphans.
    member_pids: HashSet<Pid>,
}

impl ProcessTree {
    pub(crate) fn spawn(mut command: Command) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_child_subreaper(true)?;
        let sigchld = unix::signal(SignalKind::child())?;
        Ok(Self { root: command.process_group(0).spawn()?, root_exit_code: None, sigchld, member_pids: HashSet::new() })
    }

    /// Waits for any child to exit, and returns the command's exit code if the command has exited by then.
    pub(crate) async fn wait_for_child_exit(&mut self) -> Option<u8> {
        self.sigchld.recv().await;
        self.reap_children()
    }

    /// Reaps the children that have exited, and returns the command's exit code if the command has exited.
    pub(crate) fn reap_children(&mut self) -> Option<u8> {
        loop {
            let (pid, exit_code) = match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::Exited(pid, exit_code)) => (pid, exit_code as u8),
                Ok(WaitStatus::Signaled(pid, signal, _)) => (pid, 128 + signal as u8),
                _ => return self.root_exit_code,
            };
            if pid == self.root_pid() {
                self.root_exit_code = Some(exit_code);
            }
        }
    }

    /// Whether every member has exited.
    pub(crate) fn has_exited(&mut self) -> bool {
        self.scan_members();
        self.member_pids.is_empty()
    }

    pub(crate) fn send_signal(&mut self, signal: Signal) {
        self.scan_members();
        for &pid in &self.member_pids {
            let _ = kill(pid, signal);
        }
    }

    fn scan_members(&mut self) {
        let (own_pid, group_id) = (getpid(), self.root_pid());
        let processes = list_live_processes();
        let mut members = HashSet::new();
        loop {
            let previous_count = members.len();
            for (pid, parent_pid) in &processes {
                if *parent_pid == own_pid
                    || self.member_pids.contains(pid)
                    || members.contains(parent_pid)
                    || getpgid(Some(*pid)) == Ok(group_id)
                {
                    members.insert(*pid);
                }
            }
            if members.len() == previous_count {
                break;
            }
        }
        self.member_pids = members;
    }

    fn root_pid(&self) -> Pid {
        Pid::from_raw(self.root.id().cast_signed())
    }
}

/// Returns the PID and parent PID of each process that is not a zombie.
fn list_live_processes() -> Vec<(Pid, Pid)> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing().without_tasks());
    let to_pid = |id: sysinfo::Pid| Pid::from_raw(id.as_u32().cast_signed());
    let live_processes = system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie);
    live_processes.filter_map(|process| Some((to_pid(process.pid()), to_pid(process.parent()?)))).collect()
}
