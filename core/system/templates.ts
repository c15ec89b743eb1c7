import fs from 'node:fs';
import Mustache from 'mustache';
import { packageFile } from './package';

export type Render = (name: string, view?: object) => string;

/** Returns a function that fills in `folder`/`name`.md. Values go in as they are, and a missing one is an error. */
export function templatesIn(folder: string): Render {
  // A template is read once, so that an upgrade under a running worker cannot mix two releases' words.
  const texts = new Map<string, string>();
  const template = (name: string): string => {
    const text = texts.get(name) ?? fs.readFileSync(packageFile(folder, `${name}.md`), 'utf8');
    texts.set(name, text);
    return text;
  };
  return (name, view = {}) => {
    const strict = new Proxy(view, {
      get(target, variable) {
        if (variable in target) return Reflect.get(target, variable);
        throw new Error(`The template ${name} needs "${String(variable)}".`);
      },
    });
    return Mustache.render(template(name), strict, template, { escape: String }).trim();
  };
}
