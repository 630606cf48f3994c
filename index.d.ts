/// <reference types="node" />
/// <reference lib="esnext.disposable" />
import { EventEmitter } from 'node:events';

/** The `code` of every error that the library throws. */
export type ErrorCode =
  /** An argument, option or policy is wrong. */
  | 'INVALID_ARGUMENT'
  /** No such shell, folder, or text on the screen. */
  | 'NOT_FOUND'
  /** A program holds the terminal, so the command was not run. */
  | 'BUSY'
  /** The terminal's process is gone, or the command ended without a match. */
  | 'ENDED'
  | 'TIMEOUT'
  /** The signal was aborted. Its reason is the error's `cause`. */
  | 'ABORTED'
  /** The sandbox or a permission forbids it. */
  | 'DENIED'
  /** This program or this platform cannot do it. */
  | 'UNSUPPORTED'
  | 'LIMIT'
  | 'IO'
  /** A bug in terminal-mcp. */
  | 'INTERNAL';

export interface TerminalError extends Error {
  code: ErrorCode;
}

/** The same shape as a policy file. */
export interface SandboxPolicy {
  filesystem?: { readWrite?: string[]; readOnly?: string[]; blocked?: string[] };
  network?: { mode: 'all' | 'none' | 'allowlist'; allowedDomains?: string[] };
}

/** `true` for the default policy, a policy, or the path of a policy file. */
export type Sandbox = boolean | SandboxPolicy | string | URL;

/** In a pattern, `*` matches anything. The strictest match wins. */
export interface Rules {
  version?: 1;
  deny?: string[];
  ask?: string[];
  allow?: string[];
  /** For a command that no pattern matches. Default: `'allow'`. */
  otherwise?: 'allow' | 'ask' | 'deny';
}

export interface Question {
  command: string;
  /** `user@host`. */
  host: string;
  cwd: string | null;
  /** Null if it is asked because it cannot be known before it runs. */
  rule: string | null;
  reason: string;
}

export interface GuardOptions {
  /** Rules, or the path of a rules file or a Claude Code settings file. A refusal has the code `DENIED`. */
  rules?: Rules | string | URL;
  /** Ask before a catastrophic command. On by default only in `serve`. */
  builtinRules?: boolean;
  /** Decides what the rules ask about. Only `true` allows. */
  onAsk?: (question: Question) => boolean | Promise<boolean>;
  /** Show `<secret:NAME>` in place of each known secret. */
  maskSecrets?: boolean;
  /** More variables that are secrets. Implies `maskSecrets`. */
  secrets?: string[];
  /** Patterns such as `AWS_*`, for variables that programs do not get. */
  dropEnv?: string[];
  /** Bytes, or a size such as `'2G'`. A job that passes it is killed. */
  maxMemory?: number | string;
  maxProcesses?: number;
}

export interface StartOptions extends GuardOptions {
  /** A name on PATH or a path. Default: bash, else sh; PowerShell on Windows. */
  shell?: string | URL;
  /** Default: `process.cwd()`. */
  cwd?: string | URL;
  /** With these, the command is a program's name or path, and is started with no shell and no quoting. */
  args?: string[];
  /** Added to this process's environment. `null` removes a variable. */
  env?: Record<string, string | null | undefined>;
  /** Confines files and network. In the policy, `.` is `cwd`. */
  sandbox?: Sandbox;
  /** Aborting ends what was started, unless the call has already resolved. */
  signal?: AbortSignal;
}

export interface OpenOptions extends StartOptions {
  /** What the shell runs in place of a prompt. The terminal ends when it does. */
  command?: string;
  /** From 2 to 1,000. Default: 120. */
  cols?: number;
  /** From 2 to 1,000. Default: 40. */
  rows?: number;
  /** `false` skips the user's rc files. */
  rc?: boolean;
  /** A name under which the terminal outlives this process. If `cwd` has one of that name, it is rejoined as it is, even if it has ended. */
  keep?: string;
  /** End a kept terminal after this long with no call and no output; 0 is never. Default: a day. */
  keepForMs?: number;
}

export interface WaitOptions {
  /** The longest wait; may be `Infinity`. Default: 30,000 for `run` and `waitFor`, 2,000 for typing. */
  timeoutMs?: number;
  /** Aborting stops the wait. The program carries on. */
  signal?: AbortSignal;
  /** With `changes`, a screen comes as only the rows that differ from the last one given, if that is shorter. */
  show?: 'screen' | 'changes';
}

export interface TypeOptions extends WaitOptions {
  /**
   * After a connection to another host was lost: true to go on on this machine, false to go on on the host
   * where the shell was left. True is refused on another host.
   */
  local?: boolean;
}

export interface PaceOptions extends TypeOptions {
  /** The pause between characters. It does not count towards the timeout. */
  delayMs?: number;
}

export interface SendOptions extends TypeOptions {
  /** Send a line at a time, and stop after one whose output has this text, or matches this RegExp. */
  stopOn?: string | RegExp;
  /** Send a line at a time, each once the program waits for it, and stop if it ends. The default timeout is then 30,000. */
  eachLine?: boolean;
}

export interface RunOptions extends Omit<TypeOptions, 'show'> {
  /** The shell changes to it first, and stays. A relative path starts from where the terminal was opened. */
  cwd?: string | URL;
  /** Also resolve when the output has this text, or matches this RegExp. */
  until?: string | RegExp;
  /** Also resolve when the terminal's processes listen on a TCP port that they did not before. */
  listening?: boolean;
}

export interface CopyOptions {
  /** Replace a file that exists. */
  overwrite?: boolean;
  /** Default: for as long as data moves. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** With none of these, `read` gives the output that no call has given yet. */
export interface ReadOptions {
  /** Default: the latest command. */
  commandId?: number;
  /** From 1; negative from the end. */
  fromLine?: number;
  lines?: number;
  /** Give only the lines that have this text or match this RegExp, numbered. */
  search?: string | RegExp;
  /** Lines around each match. */
  context?: number;
  /** Search every command, with a heading for each. */
  allCommands?: boolean;
  signal?: AbortSignal;
}

export interface HistoryEntry {
  commandId: number;
  /** Its first 4 KB. */
  command: string;
  who: 'agent' | 'person';
  /** The other machine or container that it ran on. */
  host: string | null;
  running: boolean;
  exitCode: number | null;
  durationMs: number;
  /** Of output. */
  lines: number;
}

export type State =
  /** The shell is at its prompt. */
  | 'idle'
  /** The program is blocked reading the terminal. */
  | 'needs_input'
  /** The same, with what is typed kept secret. */
  | 'needs_password'
  | 'running'
  /** The terminal's own process is gone. */
  | 'ended'
  | 'unknown';

export interface Result {
  /** What a person would have read, with no escape codes, prompt or echo; or a full-screen program's screen. */
  output: string;
  /** Of the last command when `idle`, of the terminal's process when `ended`, and otherwise null. */
  exitCode: number | null;
  state: State;
  /** False if `state` was judged by the look of the screen. */
  certain: boolean;
  cwd: string | null;
  /** The time ran out, and the program was left running. */
  timedOut: boolean;
  /** Anything else worth knowing, such as that the start of a huge output is gone. */
  notes: string[];
  /** The number of the latest command, from 1, or of the one that was read. */
  commandId?: number;
  /** The exit code of each stage of its last pipeline, if one before the last failed. */
  pipeStatus?: number[];
  /** Whether the call's condition came true, if it had one. */
  matched?: boolean;
  /** The TCP ports that the terminal's processes listen on, while it runs or if `listening` was given. */
  ports?: number[];
  /** The share of one CPU that a command which is still running uses. */
  cpuPercent?: number;
  /** For a full-screen program: its cursor, up to three highlighted spans, and whether `output` is only changes. */
  cursor?: Point;
  selected?: (Point & { text: string })[];
  changes?: boolean;
  /** The title that the command set, and its progress from 0 to 100. */
  title?: string;
  progress?: number;
  /** What it is blocked on, or else a bell or notification since the last input. */
  attention?: 'permission' | 'question' | 'auth' | 'bell' | 'notification';
}

/** What `waitFor` waits for. Given a match and `quietMs`, whichever comes first. */
export interface Condition extends WaitOptions {
  text?: string;
  /** `^` and `$` match at each line. Lookaround and backreferences are refused. */
  regex?: RegExp;
  /** Wait for `text` or `regex`, or for this string or RegExp, to leave the screen. */
  gone?: boolean | string | RegExp;
  /** Wait until nothing was printed for this long. */
  quietMs?: number;
  /** Give only the matching line and this many on each side, numbered. */
  context?: number;
  /** Match only output that no call has given yet. */
  new?: boolean;
  /** Wait until the terminal's processes listen on a TCP port. */
  listening?: boolean;
  /** Wait for a title that contains or matches this. */
  title?: string | RegExp;
  /** Wait for a bell or a notification since the last input. */
  bell?: boolean;
}

/** A cell, counted from 0. */
export interface Point {
  x: number;
  y: number;
}

/** A cell, or the one place that shows `text`, and what the mouse does there. */
export type ClickTarget = (Point | { text: string }) &
  WaitOptions & {
    /** Default: `click`. */
    action?: 'click' | 'double_click' | 'right_click' | 'drag' | 'scroll_up' | 'scroll_down' | 'hover';
    /** Where a drag ends. */
    to?: Point;
    modifiers?: Modifier[];
  };

/** A key that is held down while the mouse is used. */
export type Modifier = 'Shift' | 'Alt' | 'Control' | 'Ctrl';

export interface Screen {
  /** The rows, without the blanks at their ends or the empty rows at the bottom. */
  content: string;
  cursor: Point;
  dimensions: { cols: number; rows: number };
  title: string;
  /** The spans in reverse video or on a background of their own, such as a menu's selected row. */
  highlighted: (Point & { text: string })[];
}

/** null for the default colour, an index into the 256-colour palette, or `#rrggbb`. */
export type Color = null | number | string;

export interface Cell {
  /** A space for a blank cell, and empty for the right half of a wide character. */
  text: string;
  /** 2 for a wide character, and 0 for its right half. */
  width: number;
  fg: Color;
  bg: Color;
  bold: boolean;
  dim: boolean;
  italic: boolean;
  underline: boolean;
  inverse: boolean;
  hidden: boolean;
  strikethrough: boolean;
  /** The target of its OSC 8 link. */
  link?: string;
}

type BaseColor = 'black' | 'red' | 'green' | 'yellow' | 'blue' | 'magenta' | 'cyan' | 'white';
export type ColorName = BaseColor | `bright${Capitalize<BaseColor>}` | 'default';

/** The style is asked of each cell that is not blank. */
export interface LocatorOptions {
  fg?: ColorName | number | `#${string}`;
  bg?: ColorName | number | `#${string}`;
  bold?: boolean;
  italic?: boolean;
  underline?: boolean;
  inverse?: boolean;
  /** The row on which it starts, from 0. */
  row?: number;
}

/** Where a match starts, its whole text and width, and the style of its first cell that is not blank. */
export interface Match extends Point, Cell {}

export type FrameOptions = Omit<WaitOptions, 'show'>;

export interface MouseOptions extends FrameOptions {
  modifiers?: Modifier[];
}

/** It is looked up afresh each time. Its waits last 30 seconds by default, and reject with `TIMEOUT` or `ENDED`. */
export interface Locator {
  /** The matches now, in reading order. */
  all(): Match[];
  count(): number;
  /** From 0; negative from the end. */
  nth(index: number): Locator;
  /** Waits for a screen that the program has finished drawing, on which it is `visible` (the default) or `hidden`. */
  waitFor(options?: FrameOptions & { state?: 'visible' | 'hidden' }): Promise<void>;
  /** Waits for it, and clicks its first cell. Rejects, listing the matches, if there are several. */
  click(options?: MouseOptions): Promise<Result>;
  /** As `click`, but only moves the mouse there. */
  hover(options?: MouseOptions): Promise<Result>;
}

export interface RecordOptions {
  /** Default: `$XDG_STATE_HOME` or `~/.local/state`, then `terminal-mcp/recordings`. */
  outputDir?: string | URL;
  /** `on-failure` keeps the file only if a command or the terminal failed. Default: `always`. */
  mode?: 'always' | 'on-failure';
  /** The longest pause on playback; 0 keeps them all. Default: 2,000. */
  idleTimeLimitMs?: number;
  /** Stop after this long; 0 is never. Default: an hour. */
  maxDurationMs?: number;
  /** Stop after this long with no output; 0 is never. Default: ten minutes. */
  inactivityTimeoutMs?: number;
}

/** An asciicast v2 file that is being written. */
export interface Recording extends AsyncDisposable {
  readonly path: string;
  /** Also answers for a recording that has already stopped. */
  stop(): Promise<RecordingSummary>;
}

export interface RecordingSummary {
  recordingId: string;
  path: string;
  durationMs: number;
  bytesWritten: number;
  /** Whether the file was kept. */
  saved: boolean;
  mode: 'always' | 'on-failure';
  stopReason: 'explicit' | 'session_exit' | 'max_duration' | 'inactivity' | 'server_shutdown';
  /** Why the file ends early. */
  error?: string;
}

/** Makes an animated GIF of an asciicast file, whole or not at all. A `speed` of 2 is twice as fast. */
export function render(cast: string | URL, gif: string | URL, options?: { speed?: number; signal?: AbortSignal }): Promise<void>;

export interface TerminalEvents {
  /**
   * What a terminal would be sent, escape codes included, in whole characters. The first draws the
   * screen as it stands. A listener that falls 8 MB behind skips to a reset (`ESC c`) and a repaint.
   */
  data: [text: string];
  /** The terminal's process has ended, with its code or 128 + the signal. It follows the last `data`. */
  exit: [exitCode: number];
}

/** A shell or program on a pseudo-terminal. Calls start in the order in which they were made. */
export class Terminal extends EventEmitter<TerminalEvents> implements AsyncDisposable {
  private constructor();

  /** Resolves at the shell's first prompt, or once `command` waits, ends or has run for a second. */
  static open(options?: OpenOptions): Promise<Terminal>;

  /** The id of the terminal's own process. */
  readonly pid: number;

  /** It is a kept terminal that was there already. */
  readonly rejoined: boolean;

  /**
   * Runs a command, or a whole script, in the shell. Resolves when it ends or waits for input, or at
   * the timeout. A command that fails resolves too. Rejects with `BUSY` while a program holds the shell.
   */
  run(command: string, options?: RunOptions): Promise<Result>;

  /**
   * Copies a file to wherever the shell is, whole or not at all. A relative `local` starts from this
   * process's directory, and a relative `remote` from the shell's.
   */
  upload(local: string | URL, remote: string, options?: CopyOptions): Promise<{ bytes: number }>;

  /** Copies a file from wherever the shell is, as `upload` does. */
  download(remote: string, local: string | URL, options?: CopyOptions): Promise<{ bytes: number }>;

  /** The last 1,000 commands, oldest first. */
  history(): Promise<HistoryEntry[]>;

  /** Reads or searches what commands printed, without waiting. */
  read(options?: ReadOptions): Promise<Result>;

  /** Types `text` and Enter, and resolves with what that caused. */
  send(text: string, options?: SendOptions): Promise<Result>;

  /** Types exactly these characters, and resolves with what that caused. */
  type(text: string, options?: PaceOptions): Promise<Result>;

  /** Presses keys such as `Enter`, `ArrowUp`, `F5`, `q` or `Ctrl+C`, and resolves with what that caused. */
  press(...keys: [key: string, ...more: string[]] | [...keys: string[], options: WaitOptions]): Promise<Result>;

  /** Uses the mouse, and resolves with what that caused. The program must have asked for the mouse. */
  click(target: ClickTarget, options?: WaitOptions): Promise<Result>;

  /**
   * Waits for a match on the screen or in the output since the last input, even one that came before
   * the call. With no condition, waits until the state is no longer `running`. Resolves with the output
   * that no call has given yet. Rejects, showing the screen, with `TIMEOUT`, or with `ENDED` when the
   * command ends without a match.
   */
  waitFor(condition?: string | RegExp | Condition, options?: WaitOptions): Promise<Result>;

  /** Waits until `holds` is true of a screen that the program has finished drawing, and gives that screen. */
  waitFor(holds: (screen: Screen) => boolean, options?: FrameOptions): Promise<Screen>;

  /** Describes cells of the screen. A line that wrapped is one line. */
  locator(text: string | RegExp, options?: LocatorOptions): Locator;

  /** The screen's text, for a test runner's snapshots. With `styles`, a list of what is not plain follows. */
  snapshot(options?: { styles?: boolean }): string;

  /** The screen now, or as it was when the terminal closed. */
  screen(): Screen;

  /** One cell of the screen, counted from 0. */
  cell(x: number, y: number): Cell;

  /** A picture of the screen. */
  screenshot(format: 'png'): Promise<Buffer>;
  /** The screen as text (the default), as text with colour codes, or as an SVG document. */
  screenshot(format?: 'text' | 'ansi' | 'svg'): Promise<string>;

  /** Changes the size, and gives the program a moment to redraw. */
  resize(cols: number, rows: number, options?: { signal?: AbortSignal }): Promise<void>;

  /** Starts a recording, which begins with the screen as it stands. */
  record(options?: RecordOptions): Promise<Recording>;

  /** Ends everything that the terminal started. It may be called again. */
  close(): Promise<void>;

  /** Lets go of a kept terminal, which goes on. */
  detach(): Promise<void>;

  /** Detaches a kept terminal, and closes any other. */
  [Symbol.asyncDispose](): Promise<void>;
}

export interface ExecOptions extends StartOptions {
  /** The command's input. Without it there is none. */
  stdin?: string;
  /** Keep `stdout` and `stderr` exactly as printed, with CR, NUL and escape codes. They are decoded as UTF-8. */
  raw?: boolean;
  /** When to kill it, with all that it started; may be `Infinity`. Default: 30,000. */
  timeoutMs?: number;
}

export interface ExecResult {
  /** As a person would have read it, unless `raw`: no escape codes, and a progress bar's last state. */
  stdout: string;
  stderr: string;
  /** 128 + the signal if one ended it, and null after a timeout. */
  exitCode: number | null;
  timedOut: boolean;
  /** A stream was too long to keep, and its start is missing. */
  truncated: boolean;
  /** Why it was killed, if it passed a limit, ran out of memory or waited for keys. */
  notes?: string[];
}

/** Runs one command through `shell -c`, with no terminal. A command that fails or times out resolves too. */
export function exec(command: string, options?: ExecOptions): Promise<ExecResult>;

/** Each stands for the command line's flag of the like name, and has its default and its variable. */
export interface ServeOptions extends GuardOptions {
  /** The settings file, in place of the user's own. An option beats what it says. */
  config?: string | URL;
  /** Serve Streamable HTTP. Without it, the server takes over this process's stdin and stdout. */
  http?: boolean;
  host?: string;
  /** 0 picks a free one. */
  port?: number;
  /** The bearer token that clients must send. */
  token?: string;
  allowHosts?: string[];
  allowOrigins?: string[];
  shell?: string | URL;
  cwd?: string | URL;
  cols?: number;
  rows?: number;
  /** `false` skips the user's rc files. */
  rc?: boolean;
  scrollback?: number;
  maxSessions?: number;
  sessionIdleTimeoutMs?: number;
  keep?: boolean;
  keepForMs?: number;
  headless?: boolean;
  external?: 'auto' | 'off';
  /** How long a command is waited for. */
  timeoutMs?: number;
  tools?: 'core' | string[];
  readonly?: boolean;
  auditLog?: string | URL;
  record?: 'always' | 'on-failure' | 'off';
  recordDir?: string | URL;
  sandbox?: Sandbox;
}

export interface Server extends AsyncDisposable {
  /** Such as `http://127.0.0.1:8080/mcp`. Undefined on stdio. */
  readonly url: string | undefined;
  /** The `token` option, or the token that was made because one is required. */
  readonly token: string | undefined;
  /** Resolves once the server has stopped: by `close`, or because its stdio client left. */
  readonly closed: Promise<void>;
  /** Stops serving, and ends every session. */
  close(): Promise<void>;
}

/** Starts the MCP server inside this process. It keeps Node alive until it is closed. */
export function serve(options: ServeOptions & { http: true }): Promise<Server & { readonly url: string }>;
export function serve(options?: ServeOptions): Promise<Server>;
