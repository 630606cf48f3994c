//! The real bubblewrap, with each launcher that some machine would use. The tests in `__test__` go
//! through the server, and so see only the best launcher that this machine has.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use serde_json::json;

use super::*;
use crate::sandbox::Policy;
use crate::sandbox::confined::paths::Paths;
use crate::sandbox::confined::probe;

const OWNER: &str = Owner::VARIABLE;

struct Fixture {
    _folder: tempfile::TempDir,
    view: View,
    cwd: PathBuf,
    best: Launcher,
}

impl Fixture {
    /// `sockets` are bound before the policy is read.
    fn new(sockets: &[&str]) -> (Self, Vec<UnixListener>) {
        assert!(
            which::which("bwrap").is_ok(),
            "These tests need bubblewrap. Install it, or pass `--skip sandbox::confined::linux`."
        );
        let folder = tempfile::tempdir().unwrap();
        let cwd = resolve(folder.path());
        let listeners = sockets.iter().map(|name| UnixListener::bind(cwd.join(name)).unwrap()).collect();
        let policy =
            Policy::from_json(json!({ "filesystem": { "readWrite": [".", "named.sock"] } })).unwrap();
        let view =
            Paths::new(&policy, &cwd, "/nonexistent".as_ref(), &[], &Default::default()).unwrap().view(&cwd);
        (Self { _folder: folder, best: Launcher::find(&view), view, cwd }, listeners)
    }

    fn launchers(&self) -> [Launcher; 3] {
        let without_landlock = Launcher::Perl { perl: "/usr/bin/perl".into(), landlock: -1 };
        [self.best.clone(), without_landlock, Launcher::Env]
    }

    fn wrap(&self, launcher: &Launcher, script: &str, env: &[(&str, &str)]) -> Result<Launch> {
        let launch = Launch {
            program: "/bin/sh".into(),
            args: vec!["-c".into(), script.into()],
            cwd: self.cwd.clone(),
            env: env.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            ..Launch::default()
        };
        let enforcer = Enforcer { launcher: launcher.clone(), ..Enforcer::find(&self.view).unwrap() };
        enforcer.wrap(launch, &self.view, &Network::All)
    }

    fn run(&self, launcher: &Launcher, script: &str) -> String {
        let output = probe::output(self.wrap(launcher, script, &[]).unwrap()).unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }
}

fn connect(name: &str) -> String {
    let perl = r#"socket S, AF_UNIX, SOCK_STREAM, 0; print connect(S, pack_sockaddr_un shift =~ s/^@/\0/r) ? "yes " : "no ""#;
    format!("perl -MSocket -e '{perl}' {name};")
}

/// The kernel's Landlock version, or -1. It is not read through `Launcher`, whose detection is under test.
fn landlock_abi() -> i32 {
    let output = std::process::Command::new("perl").args(["-e", "print syscall(444, 0, 0, 1)"]).output();
    String::from_utf8(output.unwrap().stdout).unwrap().parse().unwrap()
}

#[test]
fn variables_reach_the_program_and_not_bubblewrap() {
    let (fixture, _) = Fixture::new(&[]);
    let env = [("ODD", "a=b\n\"é\" --bind"), ("EMPTY", ""), ("PERL5OPT", "-Mabsent"), (OWNER, "7")];
    for launcher in fixture.launchers() {
        let script = format!(r#"printf %s "$ODD|${{EMPTY-unset}}|$PERL5OPT|${OWNER}"; exit 42"#);
        let launch = fixture.wrap(&launcher, &script, &env).unwrap();
        assert_eq!(launch.env.keys().collect::<Vec<_>>(), [OWNER]);
        assert!(!format!("{:?}", launch.args).contains("absent"));
        let output = probe::output(launch).unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), "a=b\n\"é\" --bind||-Mabsent|7", "{output:?}");
        assert_eq!(output.status.code(), Some(42));

        let refused = fixture.wrap(&launcher, "true", &[("A", "b\0--share-net")]).unwrap_err();
        assert_eq!(refused.code, Code::InvalidArgument);
    }
}

#[test]
fn the_program_gets_no_descriptor_of_ours() {
    let (fixture, _) = Fixture::new(&[]);
    let script = "ls /proc/$$/fd; true";
    // Whatever runs the tests may have left some open.
    let unconfined = std::process::Command::new("/bin/sh").args(["-c", script]).env_clear().output().unwrap();
    for launcher in fixture.launchers() {
        assert_eq!(fixture.run(&launcher, script).as_bytes(), unconfined.stdout, "{launcher:?}");
    }
}

#[test]
fn a_socket_from_outside_is_open_only_if_the_policy_names_it() {
    let (fixture, _listeners) = Fixture::new(&["named.sock", "agent one.sock"]);
    for launcher in fixture.launchers() {
        let script = connect("named.sock") + &connect("'agent one.sock'");
        assert_eq!(fixture.run(&launcher, &script), "yes no ", "{launcher:?}");
    }
}

#[test]
fn landlock_stops_the_sockets_that_no_mask_can() {
    let (fixture, _) = Fixture::new(&[]);
    let name = fixture.cwd.to_str().unwrap();
    let _abstract = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
    // Landlock's ABI 6 added the scope for abstract sockets, and ABI 9 the right for socket files.
    let with_landlock = match landlock_abi() {
        ..6 => "yes yes ",
        6..9 => "no yes ",
        9.. => "no no ",
    };
    let expectations = [with_landlock, "yes yes ", "yes yes "];
    for (index, (launcher, expected)) in fixture.launchers().iter().zip(expectations).enumerate() {
        let later = format!("later{index}.sock");
        let launch = fixture.wrap(launcher, &(connect(&format!("@{name}")) + &connect(&later)), &[]).unwrap();
        let _later = UnixListener::bind(fixture.cwd.join(later)).unwrap();
        assert_eq!(String::from_utf8_lossy(&probe::output(launch).unwrap().stdout), expected, "{launcher:?}");
    }
}

#[test]
fn files_move_between_folders_and_sockets_work_inside() {
    let (fixture, _) = Fixture::new(&[]);
    let perl = r#"mkdir "d"; open F, ">f"; rename "f", "d/f" or die $!; unlink "own";
        $server = IO::Socket::UNIX->new(Local => "own", Listen => 1); IO::Socket::UNIX->new("own") or die $!; print "ok""#;
    for launcher in fixture.launchers() {
        assert_eq!(fixture.run(&launcher, &format!("perl -MIO::Socket::UNIX -e '{perl}'")), "ok");
    }
}

#[test]
fn the_filter_refuses_its_calls_and_no_others() {
    let (fixture, _) = Fixture::new(&[]);
    let errno = |call: i64, first: i64, second: u64| {
        let script = format!("perl -e 'syscall({call}, {first}, {second}, 0); print $! + 0'");
        fixture.run(&fixture.best, &script).parse::<i32>().unwrap()
    };
    // No descriptor is -1, so without the filter each would fail in another way.
    assert_eq!(errno(libc::SYS_ioctl, -1, libc::TIOCSTI as _), libc::EPERM);
    assert_eq!(errno(libc::SYS_ioctl, -1, 1 << 32 | 0x5412), libc::EPERM);
    assert_eq!(errno(libc::SYS_ioctl, -1, libc::TIOCGWINSZ as _), libc::EBADF);
    assert_eq!(errno(libc::SYS_keyctl, -1, 0), libc::EPERM);
    assert_eq!(errno(libc::SYS_ioctl | 0x4000_0000, -1, 0), libc::EPERM);
}
