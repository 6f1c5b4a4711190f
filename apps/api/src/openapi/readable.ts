import type { OpenApiDocument } from './document.ts';
import type { Schema } from './schema.ts';

/** A field that may be null is a union, and a renderer shows only the description of the union itself. */
function describeNullable(schema: Schema): void {
  const [value, other, ...rest] = schema.anyOf ?? [];
  if (other?.type === 'null' && rest.length === 0) schema.description ??= value!.description;
}

/** Without a title, every alternative of a union is labelled "object". Each is named after the value that selects it. */
function nameAlternatives({ oneOf = [] }: Schema): void {
  for (const alternative of oneOf) {
    const fields = Object.values(alternative.properties ?? {}) as Schema[];
    const values = fields.map((field) => field.const ?? (field.enum?.length === 1 ? field.enum[0] : undefined));
    alternative.title ??= values.find((value) => typeof value === 'string');
  }
}

/** Generators take a field with a `default` to be always there, and would make callers give it. */
function describeDefaults({ properties = {} }: Schema): void {
  for (const field of Object.values(properties) as Schema[]) {
    if (field.default === undefined) continue;
    field.description = [field.description, `Default ${JSON.stringify(field.default)}`].filter(Boolean).join('. ');
    delete field.default;
  }
}

/** The document as it is served. The SDK is generated without these labels, since each title would become a type. */
export const readable = (document: OpenApiDocument) =>
  JSON.parse(JSON.stringify(document), (_key, node: Schema | null) => {
    if (node?.anyOf) describeNullable(node);
    if (node?.oneOf) nameAlternatives(node);
    const isObject = node && [node.type].flat().includes('object');
    if (isObject && node.properties) describeDefaults(node);
    // Without this, generators take an object with no named fields to be always empty.
    else if (isObject) node.additionalProperties ??= true;
    return node;
  }) as OpenApiDocument;
