"""Grammars, speakers, their recordings and their profiles."""

from alembic import op
from sqlalchemy import Boolean, Column, DateTime, Double, ForeignKey, LargeBinary, String, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "grammars",
        Column("name", String, primary_key=True),
        Column("revision", String, nullable=False),
        Column("summary", Text, nullable=False),
        Column("spec", Text, nullable=False),
    )
    op.create_table(
        "speakers",
        Column("key", String, primary_key=True),
        Column("name", String, nullable=False, unique=True),
        Column("revision", String, nullable=False),
        Column("method", String, nullable=False),
        Column("age", Double),
        Column("gender", String),
        Column("generation", String),
        Column("height_cm", Double),
    )
    op.create_table(
        "recordings",
        Column("id", String, primary_key=True),
        Column("speaker", String, ForeignKey("speakers.key", ondelete="CASCADE"), nullable=False, index=True),
        Column("created", DateTime(timezone=True), nullable=False),
        Column("supervised", Boolean, nullable=False),
        Column("seconds", Double, nullable=False),
        Column("speech_seconds", Double, nullable=False),
        Column("padding", LargeBinary, nullable=False),
        Column("text", Text, nullable=False),
        Column("flac", LargeBinary, nullable=False),
    )
    op.create_table(
        "profiles",
        Column("speaker", String, ForeignKey("speakers.key", ondelete="CASCADE"), primary_key=True),
        Column("model", String, primary_key=True),
        Column("fingerprint", String, nullable=False),
        Column("created", DateTime(timezone=True), nullable=False),
        Column("padding", LargeBinary, nullable=False),
        Column("method", String, nullable=False),
        Column("warp", Double),
        Column("variant", String, nullable=False),
        Column("arrays", LargeBinary, nullable=False),
    )
