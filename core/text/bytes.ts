// A byte string has one character for each byte, so a path or a file in any encoding passes through it unchanged.

export const toByteString = (text: string): string => Buffer.from(text).toString('latin1');

export const toBuffer = (byteString: string): Buffer => Buffer.from(byteString, 'latin1');

export const fromByteString = (byteString: string): string => toBuffer(byteString).toString();
