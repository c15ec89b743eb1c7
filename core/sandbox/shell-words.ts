// Reads just enough of bash's grammar to tell a command from text that only mentions one.

export interface SimpleCommand {
  /** Without their quotes. A substitution stands in its word as `SUBSTITUTION`. */
  words: string[];
  /** The commands of `$(…)`, backticks and `<(…)` among its words. */
  substituted: SimpleCommand[];
  pipedFrom: SimpleCommand | undefined;
  /** The text of its here-document. */
  input: string;
}

export const SUBSTITUTION = '$(…)';

/** Every simple command in a script, those in substitutions too. Bad syntax is left for bash to report. */
export function simpleCommands(script: string): SimpleCommand[] {
  return new Reader(script).list('');
}

class Reader {
  private at = 0;
  private hereDocuments: { owner: SimpleCommand; end: string }[] = [];

  constructor(private readonly script: string) {}

  list(closer: string): SimpleCommand[] {
    const commands = [emptyCommand()];
    while (this.at < this.script.length && !this.takeText(closer)) {
      const command = commands.at(-1) as SimpleCommand;
      const next = (pipedFrom?: SimpleCommand): void => {
        if (command.words.length > 0) commands.push(emptyCommand(pipedFrom));
      };
      if (this.take(/[ \t\r]+|\\\n|#.*/y)) continue;
      if (this.take(/\n/y)) {
        this.readHereDocuments();
        next();
      } else if (this.take(/<<(?!<)-?[ \t]*/y)) {
        this.hereDocuments.push({ owner: command, end: this.word(command, closer) });
      } else if (this.take(/(\d*|&)(<<<|[<>]+(?!\()[&|]?)[ \t]*/y)) this.word(command, closer);
      else if (this.take(/&&|\|\||[;&)]/y)) next();
      else if (this.take(/\|&?/y)) next(command);
      else if (this.take(/\(/y)) command.substituted.push(...this.list(')'));
      else command.words.push(this.word(command, closer));
    }
    return commands.flatMap((command) => [command, ...command.substituted]);
  }

  private word(owner: SimpleCommand, closer: string): string {
    let word = '';
    let quoted = false;
    while (this.at < this.script.length) {
      if (!quoted && closer === '`' && this.script[this.at] === '`') break;
      const opener = this.take(quoted ? /\$\(|`/y : /[$<>]\(|`/y);
      if (opener) {
        owner.substituted.push(...this.list(opener === '`' ? '`' : ')'));
        word += SUBSTITUTION;
      } else if (this.take(/"/y)) quoted = !quoted;
      else {
        const text = this.take(quoted ? /\\?[^]/y : /\$'(\\.|[^'])*'?|'[^']*'?|\\[^]|[^ \t\r\n;&|()<>]/y);
        if (!text) break;
        word += quoted && text === "'" ? text : text.replace(/^\\\n|^\\|^\$?'([^]*?)'?$/, '$1');
      }
    }
    return word;
  }

  private readHereDocuments(): void {
    for (const { owner, end } of this.hereDocuments.splice(0)) {
      for (let line; (line = this.take(/[^\n]*\n?/y)) && line.trim() !== end;) owner.input += line;
    }
  }

  private take(pattern: RegExp): string {
    pattern.lastIndex = this.at;
    const text = pattern.exec(this.script)?.[0] ?? '';
    this.at += text.length;
    return text;
  }

  private takeText(text: string): boolean {
    const found = text !== '' && this.script.startsWith(text, this.at);
    if (found) this.at += text.length;
    return found;
  }
}

function emptyCommand(pipedFrom?: SimpleCommand): SimpleCommand {
  return { words: [], substituted: [], pipedFrom, input: '' };
}
