// Recognises plainly destructive commands. This catches a model's mistakes, and is no defence against one that hides them.
import path from 'node:path';
import { type Command, forEachChild, parse, type SyntaxNode, type Word } from 'unbash';

/** These programs only run the command that follows their own arguments. */
const WRAPPER = /^(env|command|builtin|exec|time|nohup|setsid|nice|timeout|xargs|stdbuf)$/;
const WRAPPER_ARGUMENT = /^(-|\d|\{\}|\w+\+?=)/;
const SHELL = /^(ba|z|da|k|fi)?sh$/;
const INTERPRETER = /^(python[\d.]*|perl|ruby|node|eval|source|\.)$/;
const WHOLE_TREE = /^(\/|~|\$HOME|\$\{HOME\}|\.\.|\/(bin|boot|etc|home|lib|opt|root|usr|var|Users))[/*]*$/;
const DISK = /^of=\/dev\/(sd|hd|vd|xvd|nvme|mmcblk|r?disk)/;

const TOO_DEEP = 'it is nested too deeply to be checked';
const RUNS_DOWNLOAD = 'it runs a download as a script, unread';

/** Returns why the command must not run, or null if it may. Bad syntax is left for bash to report. */
export function destructiveReason(command: string): string | null {
  const scripts = new Set([command.replaceAll('\r\n', '\n')]);
  try {
    for (const script of scripts) {
      for (const node of nodesIn(parse(script))) {
        const reason = reasonOf(node);
        if (reason) return reason;
        if (node.type === 'Command') scripts.add(innerScript(node));
      }
    }
    return null;
  } catch (error) {
    if ((error as Error).name === 'RangeError') return TOO_DEEP;
    throw error;
  }
}

function reasonOf(node: SyntaxNode): string | null {
  if (node.type === 'Command') return commandReason(node);
  if (node.type === 'Pipeline') return pipesDownloadToScript(node.commands) ? RUNS_DOWNLOAD : null;
  const isCutShort = node.type === 'Script' && node.errors?.some(({ message }) => /depth/.test(message));
  return isCutShort ? TOO_DEEP : null;
}

function commandReason(command: Command): string | null {
  const { program, args, operand } = invocation(command);
  if (/^(sudo|doas|su|pkexec)$/.test(program)) return `${program} runs a command as another user`;
  if (/^(shutdown|reboot|halt|poweroff)$/.test(program)) return `${program} stops the machine`;
  const namesDisk = args.some((arg) => DISK.test(program === 'dd' ? arg : `of=${arg}`));
  if (/^(mkfs(\..+)?|wipefs|dd)$/.test(program) && namesDisk) return `${program} overwrites a disk`;
  if (/^(rm|chmod|chown)$/.test(program) && args.some((arg) => /^(-[a-z]*r[a-z]*|--recursive)$/i.test(arg))) {
    const target = args.find((arg) => WHOLE_TREE.test(arg));
    if (target) return `a recursive ${program} of ${target} reaches far outside the worktree`;
  }
  if (program === 'git') return pushReason(args);
  const isSubstitution = operand && /^([$<]\(|`)/.test(operand.value);
  return runsScripts(program) && isSubstitution && downloads(operand) ? RUNS_DOWNLOAD : null;
}

function pushReason(args: string[]): string | null {
  const takesValue = /^(-C|-c|--git-dir|--work-tree)$/;
  const at = args.findIndex((arg, index) => !arg.startsWith('-') && !takesValue.test(args[index - 1] ?? ''));
  if (args[at] !== 'push') return null;
  const has = (pattern: RegExp): boolean => args.slice(at + 1).some((arg) => pattern.test(arg));
  if (has(/^(--force|--mirror|-[a-z]*f[a-z]*$|\+)/)) return 'a force push overwrites history on the remote';
  return has(/^(--delete|--prune|-d$|:.)/) ? 'this push deletes branches on the remote' : null;
}

/** A program with a script of its own, as in `curl … | python -m json.tool`, takes the download only as data. */
function pipesDownloadToScript(stages: readonly SyntaxNode[]): boolean {
  const source = stages.findIndex(downloads);
  const readers = source === -1 ? [] : stages.slice(source + 1).flatMap(invocationsIn);
  return readers.some(({ program, args, operand }) => {
    const readsInput = !operand || operand.value === '-' || (SHELL.test(program) && args.includes('-s'));
    return runsScripts(program) && readsInput;
  });
}

const runsScripts = (program: string): boolean => SHELL.test(program) || INTERPRETER.test(program);

const downloads = (node: SyntaxNode): boolean =>
  invocationsIn(node).some(({ program }) => /^(curl|wget)$/.test(program));

/** Returns the text that the command hands to `eval` or to another shell, which is empty for most commands. */
function innerScript(command: Command): string {
  const { program, args } = invocation(command);
  if (program === 'eval') return args.join(' ');
  if (!SHELL.test(program)) return '';
  const option = args.findIndex((arg) => /^-[a-z]*c[a-z]*$/.test(arg));
  if (option !== -1) return args[option + 1] ?? '';
  return command.redirects.findLast((redirect) => redirect.type === 'HereDoc')?.body.text ?? '';
}

interface Invocation {
  program: string;
  args: string[];
  /** The first argument that is not an option. */
  operand?: Word;
}

/** Finds the program that a command really runs, behind any wrappers. */
function invocation({ name, args }: Command): Invocation {
  const words = [name, ...args].filter((word) => word?.type === 'Word');
  let wrapper = '';
  for (const [index, { value }] of words.entries()) {
    const program = path.basename(value);
    if (wrapper === 'command' && /^-[vV]$/.test(value)) break;
    if (WRAPPER.test(program)) wrapper = program;
    else if (!wrapper || !WRAPPER_ARGUMENT.test(value)) {
      const rest = words.slice(index + 1);
      const operand = rest.find((word) => !/^-./.test(word.value));
      return { program, args: rest.map((word) => word.value), operand };
    }
  }
  return { program: '', args: [] };
}

function invocationsIn(root: SyntaxNode): Invocation[] {
  return [...nodesIn(root)].flatMap((node) => (node.type === 'Command' ? invocation(node) : []));
}

/** Yields each node before its children are parsed, so that a script which is too deep is not parsed at every level. */
function* nodesIn(root: SyntaxNode): Generator<SyntaxNode> {
  const nodes = [root];
  for (const node of nodes) {
    yield node;
    forEachChild(node, (child) => nodes.push(child));
  }
}
