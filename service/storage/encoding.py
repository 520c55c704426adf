"""The text that a database can hold. Only Postgres, in an encoding other than UTF8, has limits."""

from dataclasses import dataclass

from sqlalchemy import Connection

from service.errors import Invalid
from service.storage.dialects import dialect_of

ASCII = frozenset(map(chr, range(0x80)))
# Past these, no encoding of one byte has a character, and none of the EUC family.
END_OF_ALPHABETS, END_OF_IDEOGRAPHS = 0x2600, 0x30000
# Python's codecs disagree with the server's tables, so the server tries each character.
_TRY_EACH = """
DO $$
DECLARE
    code text;
    held text[] := ARRAY[]::text[];
BEGIN
    FOREACH code IN ARRAY string_to_array('{codes}', ' ') LOOP
        BEGIN
            IF convert_to(convert_from(decode(code, 'hex'), 'UTF8'), 'UTF8') = decode(code, 'hex')
            THEN held := held || code;
            END IF;
        EXCEPTION WHEN data_exception THEN NULL;
        END;
    END LOOP;
    PERFORM set_config('pfws.held', array_to_string(held, ''), true);
END $$
"""


@dataclass(frozen=True, slots=True)
class Repertoire:
    encoding: str = "UTF8"
    characters: frozenset[str] | None = None  # None for all

    def require(self, text: str | None, what: str) -> None:
        """Left to the database, such text would fail every request that shares its transaction."""
        if self.characters is not None and text and not self.characters.issuperset(text):
            lacking = next(character for character in text if character not in self.characters)
            raise Invalid(
                "unstorable_text",
                f"{what} has the character {lacking!r}, which the database's encoding"
                f" {self.encoding} lacks; leave it out, or move to a UTF8 database",
            )


def repertoire_of(connection: Connection) -> Repertoire:
    if (encoding := dialect_of(connection).narrow_encoding(connection)) is None:
        return Repertoire()
    end = END_OF_IDEOGRAPHS if encoding.startswith("EUC") else END_OF_ALPHABETS
    codes = (chr(point).encode(errors="ignore").hex() for point in range(len(ASCII), end))
    connection.exec_driver_sql(_TRY_EACH.format(codes=" ".join(filter(None, codes))))
    held = connection.exec_driver_sql("SHOW pfws.held").scalar_one()
    return Repertoire(encoding, ASCII | set(bytes.fromhex(held).decode()))
