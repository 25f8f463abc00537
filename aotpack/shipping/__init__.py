"""`aotpack stage`: gathers a Windows program and all that it needs into the folder or zip to ship."""
