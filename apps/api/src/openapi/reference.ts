import type { OpenApiDocument, Operation, Schema } from './document.ts';

const escape = (text: unknown) => String(text).replace(/[&<>"]/g, (char) => `&#${char.charCodeAt(0)};`);

const variantsOf = (schema: Schema): Schema[] => (schema.anyOf ?? schema.oneOf)?.flatMap(variantsOf) ?? [schema];

function typeName(schema: Schema): string {
  const names = variantsOf(schema).map(({ type, items, format, minimum, maximum, ...rest }) => {
    if (rest.enum || 'const' in rest)
      return (rest.enum ?? [rest.const]).map((value) => JSON.stringify(value)).join(' | ');
    if (type === 'array') return `array of ${typeName(items as Schema)}`;
    const isBounded = minimum !== undefined && maximum !== undefined && maximum < 1e9;
    return isBounded ? `${String(type)}, ${minimum} to ${maximum}` : (format ?? [type ?? 'any'].flat().join(' | '));
  });
  return [...new Set(names)].join(' | ');
}

function row(name: string, schema: Schema, required: boolean): string {
  const description = [schema, ...variantsOf(schema)].find((each) => each.description)?.description ?? '';
  const mark = required ? ' <small>required</small>' : '';
  return `<tr><td><code>${escape(name)}</code>${mark}<td>${escape(typeName(schema))}<td>${escape(description)}`;
}

/** One row for each field, nested ones under their dotted path. */
function fieldRows(schema: Schema, isInput: boolean, prefix = ''): string[] {
  return variantsOf(schema).flatMap(({ items, properties = {}, required = [] }) => {
    if (items) return fieldRows(items as Schema, isInput, `${prefix.slice(0, -1)}[].`);
    return Object.entries(properties as Record<string, Schema>).flatMap(([name, field]) => [
      row(prefix + name, field, isInput && required.includes(name)),
      ...fieldRows(field, isInput, `${prefix}${name}.`),
    ]);
  });
}

const table = (title: string, rows: string[]) =>
  rows.length > 0 ? `<h4>${escape(title)}</h4><table>${[...new Set(rows)].join('')}</table>` : '';

function operationSection(path: string, method: string, operation: Operation): string {
  const body = (operation.requestBody?.content as Record<string, { schema: Schema }> | undefined)?.['application/json'];
  const parameters = operation.parameters.map((each) => row(`${each.name} (${each.in})`, each.schema, each.required));
  const responses = Object.entries(operation.responses).map(([status, { description, content }]) => {
    const data = content?.['application/json'].schema.properties?.data as Schema | undefined;
    return data ? table(`${status}: ${description}`, fieldRows(data, false)) : '';
  });
  const scopes = operation.security.flatMap((each) => each.apiKey ?? []).map((scope) => `<code>${scope}</code>`);
  const access = scopes.length > 0 ? `a key with the scope ${scopes.join(' or ')}` : 'the admin token';
  return `<details id="${escape(operation.operationId)}">
    <summary><b>${method.toUpperCase()}</b><code>${escape(path)}</code><span>${escape(operation.summary)}</span></summary>
    <p>Needs ${access}.</p>${table('Parameters', parameters)}${table('Body', body ? fieldRows(body.schema, true) : [])}${responses.join('')}</details>`;
}

const STYLE = `
  :root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; --line: #8884; --soft: light-dark(#556, #aab) }
  body { max-width: 68rem; margin: 2rem auto; padding: 0 1rem } h2 { margin-top: 2.5rem; text-transform: capitalize } h4 { margin: 1rem 0 .25rem }
  details { border-top: 1px solid var(--line) } details[open] { padding-bottom: 1.25rem }
  summary { display: grid; grid-template-columns: 4.5rem minmax(0, 24rem) 1fr; gap: .5rem; padding: .5rem 0; cursor: pointer; align-items: baseline }
  summary b { font-size: .8rem } summary span, td + td { color: var(--soft) } small { color: light-dark(#b42318, #fda29b) }
  table { width: 100%; table-layout: fixed; border-collapse: collapse; font-size: .9rem }
  td { padding: .2rem .75rem .2rem 0; vertical-align: top; overflow-wrap: anywhere }`;

/** The document as one page, with no script and no outside asset. */
export function referencePage({ info, paths, components }: OpenApiDocument): string {
  const byTag = new Map<string, string>();
  for (const [path, operations] of Object.entries(paths)) {
    for (const [method, operation] of Object.entries(operations)) {
      const tag = operation.tags[0]!;
      byTag.set(tag, (byTag.get(tag) ?? '') + operationSection(path, method, operation));
    }
  }
  return `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
    <title>Sendwell API</title><style>${STYLE}</style>
    <h1>Sendwell API ${escape(info.version)}</h1>
    <p>Send <code>Authorization: Bearer &lt;API key&gt;</code>, or the admin token under <code>/v1/admin</code>.
    Every answer is <code>{success, data, error, meta, request_id}</code>, and the tables show <code>data</code>.
    Errors: ${escape(components.responses.Error.description)}. For tools, there is <a href="/openapi.json">openapi.json</a>.</p>
    ${[...byTag].map(([tag, sections]) => `<h2>${escape(tag.replace('-', ' '))}</h2>${sections}`).join('')}</html>`;
}
