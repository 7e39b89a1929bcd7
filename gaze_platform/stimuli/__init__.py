"""What people and models are shown: questions, pictures, regions and features."""
