import fs from 'node:fs';
import Mustache from 'mustache';
import { packageFile } from '../../store/package';

const templates = new Map<string, string>();

/** Prompts are read once, so an upgrade under a running worker cannot mix two releases' words. */
function template(name: string): string {
  const text =
    templates.get(name) ?? fs.readFileSync(packageFile('activities/prompts', `${name}.md`), 'utf8');
  templates.set(name, text);
  return text;
}

/** Fills in the prompt `name`.md. A variable that `view` lacks is an error, and values go in as they are. */
export function render(name: string, view: object = {}): string {
  const strict = new Proxy(view, {
    get(target, variable) {
      if (variable in target) return Reflect.get(target, variable);
      throw new Error(`The prompt ${name} needs "${String(variable)}".`);
    },
  });
  return Mustache.render(template(name), strict, template, { escape: String }).trim();
}
