/** The line with up to `width` characters of its indent taken off. */
export function dedent(line: string, width: number): string {
  return line.slice(Math.min(width, line.search(/\S|$/)));
}
