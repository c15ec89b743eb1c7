import { z } from 'zod';
import type { ToolSpec } from '../../llm/types';
import type { CallStep } from '../../session/tool-calls';

export interface Definition<Args> {
  name: string;
  description: string;
  schema: z.ZodType<Args>;
}

export interface Tool<Args = unknown> extends Definition<Args> {
  /** Records the call and, unless a submission now stands in for it, its result. */
  perform(args: Args, step: CallStep): Promise<void>;
}

export function specOf({ name, description, schema }: Definition<unknown>): ToolSpec {
  const parameters = z.toJSONSchema(schema, {
    io: 'input',
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  // Gemini refuses this key.
  delete parameters.$schema;
  return { name, description, parameters };
}
