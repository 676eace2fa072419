"""What every other package uses: errors, arrays, random streams, progress and devices."""
