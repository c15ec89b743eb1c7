import { TilthError } from '../../system/errors';
import type { Env } from '../../system/home';
import { type Endpoint, type Limits, Settings } from './model';
import { evaluatorIsElsewhere, resolveSettings, type Values } from './resolve-settings';
import { limits } from './values';

export type LimitFlags = { [Name in keyof typeof limits]?: string } & { sandbox?: boolean };

function endpoints(values: Values): Record<'worker' | 'evaluator', Partial<Endpoint>> {
  const worker = {
    baseUrl: values.baseUrl,
    apiKey: values.apiKey,
    model: values.workerModel,
    price: values.workerPrice ?? null,
    contextTokens: values.contextTokens ?? null,
    extraBody: values.workerExtraBody ?? {},
  };
  const baseUrl = values.evaluatorBaseUrl ?? worker.baseUrl;
  const model = values.evaluatorModel ?? worker.model;
  const sameModel = baseUrl === worker.baseUrl && model === worker.model;
  const evaluator = {
    baseUrl,
    apiKey: values.evaluatorApiKey ?? (evaluatorIsElsewhere(values) ? '' : worker.apiKey),
    model,
    price: values.evaluatorPrice ?? (sameModel ? worker.price : null),
    contextTokens: worker.contextTokens,
    extraBody: values.evaluatorExtraBody ?? {},
  };
  return { worker, evaluator };
}

/** The settings from `env`, else its `.env` file. An evaluator on loopback with no key has the key ''. */
export function loadSettings(env: Env): Settings {
  const { values, missing, bad, envFile } = resolveSettings(env);
  const details = [...missing.values(), ...bad];
  if (details.length > 0) {
    throw new TilthError(`The settings are ${bad.length > 0 ? 'not valid' : 'incomplete'}.`, {
      details,
      hint: `Set them in ${envFile} (\`tilth init\` creates it) or the environment, which wins. \`tilth config\` shows both.`,
    });
  }
  const { usd, minutes, iterations, evaluations, parallel, sandbox } = values;
  return Settings.parse({
    ...endpoints(values),
    contextFiles: values.contextFiles,
    limits: { usd, minutes, iterations, evaluations, parallel, sandbox },
    notifyCommand: values.notifyCommand ?? null,
  });
}

/** Only the limits that were given. `sandbox` is true unless `--no-sandbox` was, so only false counts. */
export function parseLimitFlags(flags: LimitFlags): Partial<Limits> {
  const given: Partial<Limits> = flags.sandbox === false ? { sandbox: false } : {};
  const problems: string[] = [];
  for (const name of Object.keys(limits) as (keyof typeof limits)[]) {
    const typed = flags[name];
    if (typed === undefined) continue;
    const { data, error } = limits[name].safeParse(typed);
    if (error) problems.push(`--${name} is "${typed}", but must be ${error.issues[0]?.message}.`);
    else given[name] = data;
  }
  const [first, ...details] = problems;
  if (first) throw new TilthError(first, { details, hint: 'Add --help to the command to see its flags.' });
  return given;
}
