"""What surrounds the table: HDRIs, generated rooms, and the light that they shed."""
