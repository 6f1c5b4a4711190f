import { CommandError } from './failure.ts';
import { nameOf, readBytes } from './input.ts';

/** DER starts with a sequence and its length. Next comes the version 3 in PKCS #12, and an object's id in PKCS #7. */
const DER = /^30(?:80|81..|82....|83......|[0-7].)(?:(?<pkcs12>020103)|(?<pkcs7>0609))?/;

/** The text of a PEM file. For a binary file, the error gives the command that converts it. */
export async function readPemFile(path: string, holds: 'certificates' | 'key'): Promise<string> {
  const bytes = await readBytes(path);
  // PEM is ASCII, but the notes around it are in any encoding, and PowerShell writes all of it as UTF-16.
  const text = bytes.toString('latin1').replace(/[^\t\n\r -~]/g, '');
  if (text.includes('-----BEGIN ')) return text;

  const name = nameOf(path);
  const der = DER.exec(bytes.toString('hex', 0, 8))?.groups;
  if (!der) throw new CommandError(`${name} is not in PEM: it has no line that starts with -----BEGIN`);
  const file = /^[\w./-]+$/.test(path) && path !== '-' ? path : 'FILE';
  if (der.pkcs12) {
    throw new CommandError(
      `${name} is a PKCS #12 file. Convert it with: openssl pkcs12 -in ${file} -nodes -out client.pem\n` +
        'Add -legacy if OpenSSL calls it unsupported. Then give client.pem to both --cert and --cert-key',
    );
  }
  const command = der.pkcs7
    ? `pkcs7 -inform der -in ${file} -print_certs`
    : `${holds === 'key' ? 'pkey' : 'x509'} -inform der -in ${file}`;
  throw new CommandError(`${name} is in DER, not PEM. Convert it with: openssl ${command} -out ${holds}.pem`);
}
