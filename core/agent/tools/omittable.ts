import { z } from 'zod';

/** An optional argument. Models often send null for one, so that is taken too, though the schema stays plain. */
export function omittable<T>(schema: z.ZodType<T>): z.ZodOptional<z.ZodType<T | undefined>> {
  return z.preprocess((value) => value ?? undefined, schema.optional()).optional();
}
