// With the sandbox off, this catches a model's plain mistakes. It is no defence against one that hides them.
import path from 'node:path';
import { type SimpleCommand, simpleCommands, SUBSTITUTION } from './shell-words';

const KEYWORD_OR_ASSIGNMENT = /^(!|\{|if|then|elif|else|while|until|do|\w+\+?=[^]*)$/;
const WRAPPER = /^(env|command|builtin|exec|time|nohup|setsid|nice|timeout|xargs|stdbuf)$/;
const SHELL = /^(ba|z|da|k|fi)?sh$/;
const INTERPRETER = /^(python[\d.]*|perl|ruby|node)$/;
const DOWNLOADER = /^(curl|wget)$/;
const WHOLE_TREE = /^(\/|~|\$HOME|\$\{HOME\}|\.\.|\/(bin|boot|etc|home|lib|opt|root|usr|var|Users))[/*]*$/;
const DISK = /^of=\/dev\/(sd|hd|vd|xvd|nvme|mmcblk|r?disk)/;

/** Why the command must not run, or null if nothing in it is plainly destructive. */
export function destructiveReason(command: string): string | null {
  try {
    return firstReason(command);
  } catch (error) {
    if ((error as Error).name === 'RangeError') return 'it is nested too deeply to be checked';
    throw error;
  }
}

function firstReason(script: string): string | null {
  for (const simple of simpleCommands(script)) {
    const reason = reasonOf(simple);
    if (reason) return reason;
  }
  return null;
}

function reasonOf(command: SimpleCommand): string | null {
  const [program, args] = invocation(command);
  if (/^(sudo|doas|su|pkexec)$/.test(program)) return `${program} runs a command as another user`;
  if (/^(shutdown|reboot|halt|poweroff)$/.test(program)) return `${program} stops the machine`;
  if (
    /^(mkfs(\..+)?|wipefs|dd)$/.test(program) &&
    args.some((arg) => DISK.test(program === 'dd' ? arg : `of=${arg}`))
  ) {
    return `${program} overwrites a disk`;
  }
  if (/^(rm|chmod|chown)$/.test(program) && args.some((arg) => /^(-[a-z]*r[a-z]*|--recursive)$/i.test(arg))) {
    const target = args.find((arg) => WHOLE_TREE.test(arg));
    if (target) return `a recursive ${program} of ${target} reaches far outside the worktree`;
  }
  if (program === 'git') return pushReason(args);
  if (runsDownload(command)) return 'it runs a download as a script, unread';
  if (program === 'eval') return firstReason(args.join(' '));
  if (!SHELL.test(program)) return null;
  const option = args.findIndex((arg) => /^-[a-z]*c[a-z]*$/.test(arg));
  return firstReason(option === -1 ? command.input : (args[option + 1] ?? ''));
}

/** The program and its arguments, behind any keywords, assignments and programs that only run another. */
function invocation({ words }: SimpleCommand): [string, string[]] {
  let wrapper = '';
  for (const [index, word] of words.entries()) {
    const program = path.basename(word);
    if (wrapper === 'command' && /^-[vV]$/.test(word)) break;
    if (WRAPPER.test(program)) wrapper = program;
    else if (!KEYWORD_OR_ASSIGNMENT.test(word) && !(wrapper && /^(-|\d|\{\})/.test(word))) {
      return [program, words.slice(index + 1)];
    }
  }
  return ['', []];
}

function pushReason(args: string[]): string | null {
  const takesValue = /^(-C|-c|--git-dir|--work-tree)$/;
  const at = args.findIndex((arg, index) => !arg.startsWith('-') && !takesValue.test(args[index - 1] ?? ''));
  if (args[at] !== 'push') return null;
  const has = (pattern: RegExp): boolean => args.slice(at + 1).some((arg) => pattern.test(arg));
  if (has(/^(--force|--mirror|-[a-z]*f[a-z]*$|\+)/)) return 'a force push overwrites history on the remote';
  return has(/^(--delete|--prune|-d$|:.)/) ? 'this push deletes branches on the remote' : null;
}

function runsDownload(command: SimpleCommand): boolean {
  const [program, args] = invocation(command);
  const isShell = SHELL.test(program) || /^(eval|source|\.)$/.test(program);
  if (!isShell && !INTERPRETER.test(program)) return false;
  const downloads = (source: SimpleCommand): boolean => DOWNLOADER.test(invocation(source)[0]);
  const script = args.find((arg) => arg === '-' || !arg.startsWith('-'));
  if (script === SUBSTITUTION) return command.substituted.some(downloads);
  // With a script of its own, as in `curl … | python -m json.tool`, the download is only data.
  if (script !== undefined && script !== '-' && !(isShell && args.includes('-s'))) return false;
  for (let source = command.pipedFrom; source; source = source.pipedFrom) if (downloads(source)) return true;
  return false;
}
