import { z } from 'zod';

export type Schema = z.core.JSONSchema.JSONSchema;

/** Responses use zod's input form too. It allows unknown fields, so a generated client survives a new one. */
export function schemaOf(type: z.ZodType): Schema {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(type, { io: 'input', unrepresentable: 'any' });
  return schema;
}
