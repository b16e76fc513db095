//! A process's descendants: the rest of its process group, and those that have left the group.

use std::time::SystemTime;

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System};

use super::platform::{HAS_SIGNALS, is_in_group};

/// A process that we have started.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ancestor {
    pub id: u32,
    /// Just before its start. An orphan from before that is the child of a stranger who had the same id.
    pub born: u64,
}

impl Ancestor {
    /// In the unit of a process's start time.
    pub fn now() -> u64 {
        SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs())
    }
}

/// The descendants at one moment. Each is known by its start time too, as its id could be reused.
#[derive(Clone, Debug, Default)]
pub struct Descendants(Vec<(Pid, u64)>);

impl Descendants {
    pub(super) fn of(ancestor: Ancestor) -> Self {
        Self::among(&look_at(ProcessesToUpdate::All), ancestor)
    }

    /// What an ancestor that has exited has left in its group. If its id is in use again, that is a stranger's.
    pub(super) fn left_by(ancestor: Ancestor) -> Self {
        let system = look_at(ProcessesToUpdate::All);
        if system.process(Pid::from_u32(ancestor.id)).is_some() {
            Self::default()
        } else {
            Self::among(&system, ancestor)
        }
    }

    fn among(system: &System, Ancestor { id: ancestor, born }: Ancestor) -> Self {
        let mut found = vec![(Pid::from_u32(ancestor), born)];
        let mut next = 0;
        while let Some(&(parent, born)) = found.get(next).filter(|_| next <= system.processes().len()) {
            let children = system.processes().values().filter(|process| process.parent() == Some(parent));
            // Windows keeps the id of a parent that is gone, which a later process may have taken.
            let born = system.process(parent).map_or(born, sysinfo::Process::start_time);
            found.extend(
                children.map(|child| (child.pid(), child.start_time())).filter(|(_, start)| *start >= born),
            );
            next += 1;
        }
        let group =
            system.processes().values().filter(|process| is_in_group(process.pid().as_u32(), ancestor));
        let mut all = Self(group.map(|member| (member.pid(), member.start_time())).collect());
        all.add(Self(found));
        all.0.retain(|(id, _)| id.as_u32() != ancestor);
        all
    }

    pub(super) fn add(&mut self, others: Self) {
        self.0.extend(others.0);
        self.0.sort_unstable();
        self.0.dedup();
    }

    /// The names of those that still run.
    pub fn survivors(&self) -> Vec<String> {
        self.each_alive(|process| process.name().to_string_lossy().into_owned())
    }

    /// Sends TERM to those that a signal to the group of `leader` misses.
    pub(super) fn terminate_outside(&self, leader: u32) {
        self.each_alive(|process| {
            (!is_in_group(process.pid().as_u32(), leader)).then(|| process.kill_with(Signal::Term))
        });
    }

    /// On Windows none can leave the job, which is killed as a whole.
    pub(super) fn kill(&self) {
        self.each_alive(|process| HAS_SIGNALS && process.kill());
    }

    fn each_alive<T>(&self, action: impl Fn(&sysinfo::Process) -> T) -> Vec<T> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let ids: Vec<_> = self.0.iter().map(|(id, _)| *id).collect();
        let system = look_at(ProcessesToUpdate::Some(&ids));
        let same = self
            .0
            .iter()
            .filter_map(|(id, start)| system.process(*id).filter(|now| now.start_time() == *start));
        same.filter(|process| !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead))
            .map(action)
            .collect()
    }
}

fn look_at(processes: ProcessesToUpdate) -> System {
    let mut system = System::new();
    system.refresh_processes_specifics(processes, true, ProcessRefreshKind::nothing().without_tasks());
    system
}

/// Summed over a process and its descendants, since a launcher such as `npx` leaves the work to a child.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub resident_bytes: u64,
    /// Linux only. macOS gives the size of their table, and Windows counts threads and locks among them.
    pub descriptors: u64,
    pub processes: u64,
}

impl Usage {
    pub(super) fn of(ancestor: Ancestor) -> Option<Self> {
        let root = Pid::from_u32(ancestor.id);
        let ids: Vec<_> = Descendants::of(ancestor).0.into_iter().map(|(id, _)| id).chain([root]).collect();
        let (mut system, wanted) =
            (System::new(), ProcessRefreshKind::nothing().without_tasks().with_memory());
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&ids), true, wanted);
        system.process(root)?;
        let all = system.processes();
        let counted = all.values().filter(|_| cfg!(target_os = "linux"));
        Some(Self {
            resident_bytes: all.values().map(sysinfo::Process::memory).sum(),
            descriptors: counted.filter_map(sysinfo::Process::open_files).sum::<usize>() as u64,
            processes: all.len() as u64,
        })
    }
}
