"""The study folder: settings, table schemas, questions, images, regions and stored files."""
