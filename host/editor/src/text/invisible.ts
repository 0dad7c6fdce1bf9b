// Control characters, bidirectional and other format characters, unusual spaces, and other invisible code points.
const invisiblePattern = /((?![ \n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

/** Splits text into segments. Each odd-indexed segment is the JSON escape of an invisible character. */
export function escapeInvisible(text: string): string[] {
  return text.split(invisiblePattern).map((segment, i) => (i % 2 ? escapeCharacter(segment) : segment));
}

function escapeCharacter(character: string): string {
  return character.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
