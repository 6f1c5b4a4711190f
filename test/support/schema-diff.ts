import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { PrismaPg } from '@prisma/adapter-pg';
import { bindMigrationAwareSqlAdapterFactory, ColumnTypeEnum } from '@prisma/driver-adapter-utils';
import * as engine from '@prisma/schema-engine-wasm/schema_engine_bg';
import { packageRoot } from '@sendwell/runtime/package-root';
import pg from 'pg';

// Prisma's CLI would download a native schema engine. Its WebAssembly build comes from npm and gives the same diff.
const bindings = createRequire(import.meta.url).resolve('@prisma/schema-engine-wasm/schema_engine_bg');
const { instance } = await WebAssembly.instantiate(readFileSync(join(bindings, '../schema_engine_bg.wasm')), {
  './schema_engine_bg.js': engine,
});
engine.__wbg_set_wasm(instance.exports);
instance.exports.__wbindgen_start();

/** The engine reads catalogue columns of the type "char", which Prisma's adapter refuses. Have it take them as text. */
function withCatalogueChars(adapter) {
  return Object.assign(Object.create(adapter), {
    async queryRaw(query) {
      const result = await adapter.performIO(query);
      const chars = result.fields.filter((field) => field.dataTypeID === pg.types.builtins.CHAR);
      for (const field of chars) field.dataTypeID = pg.types.builtins.TEXT;
      const converted = await adapter.queryRaw.call({ __proto__: adapter, performIO: async () => result }, query);
      for (const field of chars) converted.columnTypes[result.fields.indexOf(field)] = ColumnTypeEnum.Character;
      return converted;
    },
  });
}

/** The SQL that would take the database to the Prisma schema, or '' if none. CHECKs and partial indexes are not seen. */
export async function schemaDiff(databaseUrl) {
  const folder = join(packageRoot(), 'prisma');
  const files = readdirSync(folder)
    .filter((path) => path.endsWith('.prisma'))
    .map((path) => ({ path, content: readFileSync(join(folder, path), 'utf8') }));

  const factory = new PrismaPg({ connectionString: databaseUrl });
  const adapter = await factory.connect();
  factory.connect = async () => withCatalogueChars(adapter);
  try {
    const differ = await engine.SchemaEngine.new(
      { datamodels: files.map(({ path, content }) => [path, content]) },
      () => {},
      bindMigrationAwareSqlAdapterFactory(factory),
    );
    const { exitCode, stdout } = await differ.diff({
      from: { tag: 'schemaDatasource', files, configDir: folder },
      to: { tag: 'schemaDatamodel', files },
      script: true,
      exitCode: true,
      filters: { externalTables: [], externalEnums: [] },
    });
    return exitCode === 0 ? '' : stdout;
  } finally {
    await adapter.dispose();
  }
}
