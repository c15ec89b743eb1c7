import { z } from 'zod';

export const Endpoint = z.object({
  baseUrl: z.string(),
  apiKey: z.string(),
  model: z.string(),
  /** USD per million tokens, when the user has set it. */
  price: z.object({ input: z.number(), output: z.number() }).nullable(),
  contextTokens: z.number().nullable(),
  extraBody: z.record(z.string(), z.unknown()),
});
export type Endpoint = z.infer<typeof Endpoint>;

export const Caps = z.object({
  usd: z.number().nonnegative(),
  minutes: z.number().positive(),
  iterations: z.int().positive(),
  /** 0 is no limit. */
  evaluations: z.int().nonnegative(),
});
export type Caps = z.infer<typeof Caps>;

/** The settings that a flag can override for one session. */
export const Limits = Caps.extend({ parallel: z.int().positive(), sandbox: z.boolean() });
export type Limits = z.infer<typeof Limits>;

export const Settings = z.object({
  worker: Endpoint,
  evaluator: Endpoint,
  contextFiles: z.array(z.string()),
  limits: Limits,
  notifyCommand: z.string().nullable(),
});
export type Settings = z.infer<typeof Settings>;
