// Gives the document's schemas names, so that a generated client has a type for each and no type twice.
import type { OpenApiDocument } from './document.ts';
import type { Schema } from './schema.ts';

const PREFIX = '#/components/schemas/';
const JSON_TYPE = 'application/json';

const nameOf = (schema: Schema | undefined) => schema?.$ref?.slice(PREFIX.length);

/**
 * Moves each schema that has `.meta({ model })` to `components.schemas`. A body, a result or an envelope without such a
 * name is named after what it holds, or else after its operation.
 */
export function withNamedModels(inline: OpenApiDocument) {
  const schemas: Record<string, Schema> = {};

  /** A description stays where the schema is used, since it may differ from place to place. */
  function define(name: string, { model: _, description, ...schema }: Schema): Schema {
    if (JSON.stringify((schemas[name] ??= schema)) !== JSON.stringify(schema))
      throw new Error(`Two different schemas are named ${name}`);
    return { $ref: PREFIX + name, ...(description && { description }) };
  }

  const named = (name: string, schema: Schema) => (schema.$ref ? schema : define(name, schema));

  function namedResult(operation: string, data: Schema): string {
    const { items, next_cursor } = (data.properties ?? {}) as Record<string, Schema>;
    const item = next_cursor && nameOf(items?.items as Schema);
    return nameOf(named(item ? `${item}Page` : `${operation}Result`, data))!;
  }

  const document = JSON.parse(JSON.stringify(inline), (_key, node: Schema | null) =>
    typeof node?.model === 'string' ? define(node.model, node) : node,
  ) as OpenApiDocument;

  for (const { operationId, requestBody, responses } of Object.values(document.paths).flatMap((methods) =>
    Object.values(methods),
  )) {
    const operation = operationId.replace(/^./, (first) => first.toUpperCase());
    const input = requestBody && JSON_TYPE in requestBody.content && requestBody.content[JSON_TYPE];
    if (input) input.schema = named(`${operation}Input`, input.schema);
    for (const answer of Object.values(responses).flatMap(({ content }) => content?.[JSON_TYPE] ?? [])) {
      const { properties } = answer.schema;
      const result = namedResult(operation, properties!.data as Schema);
      const envelope = { ...answer.schema, properties: { ...properties, data: { $ref: PREFIX + result } } };
      answer.schema = define(`${result}Envelope`, envelope);
    }
  }
  const byName = Object.entries(schemas).sort(([a], [b]) => (a < b ? -1 : 1));
  return { ...document, components: { ...document.components, schemas: Object.fromEntries(byName) } };
}
