import * as values from './values';

export interface Setting<T = unknown> {
  /** The first is its name; others are read too. */
  names: [string, ...string[]];
  value: values.Value<T>;
  /** As it would be typed. */
  fallback?: string;
  /** What holds when it is not set and has no fallback. A setting with neither is required. */
  otherwise?: string;
}

function setting<T>(
  name: string | Setting['names'],
  value: values.Value<T>,
  unset: Pick<Setting, 'fallback' | 'otherwise'> = {},
): Setting<T> {
  return { names: typeof name === 'string' ? [name] : name, value, ...unset };
}

const theWorkers = { otherwise: "the worker's" };
const none = { otherwise: 'none' };
const looked = { otherwise: "the provider's figure, else the price table" };

/** Every setting of a run, in the order that `tilth config` shows them. */
export const SETTINGS = {
  baseUrl: setting('TILTH_BASE_URL', values.baseUrl),
  apiKey: setting('TILTH_API_KEY', values.apiKey),
  workerModel: setting('TILTH_WORKER_MODEL', values.model),
  evaluatorModel: setting('TILTH_EVALUATOR_MODEL', values.model, theWorkers),
  evaluatorBaseUrl: setting('TILTH_EVALUATOR_BASE_URL', values.baseUrl, theWorkers),
  evaluatorApiKey: setting('TILTH_EVALUATOR_API_KEY', values.apiKey, {
    otherwise: "the worker's, on the same host only",
  }),
  contextFiles: setting('TILTH_CONTEXT_FILES', values.fileList, { fallback: 'AGENTS.md,CLAUDE.md' }),
  iterations: setting('TILTH_MAX_ITERATIONS_PER_TASK', values.limits.iterations, { fallback: '200' }),
  minutes: setting('TILTH_MAX_WALL_CLOCK_MINUTES', values.limits.minutes, { fallback: '120' }),
  usd: setting('TILTH_MAX_TOKEN_DOLLAR_SPEND', values.limits.usd, { fallback: '10' }),
  evaluations: setting(
    ['TILTH_MAX_EVALUATOR_CALLS_PER_TASK', 'MAX_EVALUATOR_CALLS_PER_TASK'],
    values.limits.evaluations,
    { fallback: '0' },
  ),
  parallel: setting('TILTH_MAX_PARALLEL_TASKS', values.limits.parallel, { fallback: '4' }),
  workerPrice: setting('TILTH_WORKER_PRICE', values.price, looked),
  evaluatorPrice: setting('TILTH_EVALUATOR_PRICE', values.price, looked),
  contextTokens: setting('TILTH_CONTEXT_TOKENS', values.count, {
    otherwise: "the model's window, else 128000",
  }),
  sandbox: setting('TILTH_SANDBOX', values.onOrOff, { fallback: 'on' }),
  workerExtraBody: setting('TILTH_WORKER_EXTRA_BODY', values.jsonObject, none),
  evaluatorExtraBody: setting('TILTH_EVALUATOR_EXTRA_BODY', values.jsonObject, none),
  notifyCommand: setting('TILTH_NOTIFY_COMMAND', values.text, none),
};
